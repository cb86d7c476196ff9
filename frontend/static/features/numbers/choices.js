// The values that a parameter of reading a table can take, as buttons.
import { counted } from "../../graph/format.js";
import { button, el } from "../../ui/dom.js";

/** @import { Choice, Question } from "../../../schema" */
/** @import { Documents } from "../../state/documents.js" */
/** @typedef {Question["parameter"] | "heading_row"} Parameter */
/** @typedef {(parameter: Parameter, value: string) => void} Change */

/** @param {Documents} documents @param {Parameter} parameter @param {string} value */
export function choiceName(documents, parameter, value) {
  if (parameter === "decimal") return value === "." ? "Point" : "Comma";
  return parameter === "stage" ? (documents.stages.get(value)?.title ?? value) : value;
}

/** What a choice leads to. @param {Parameter} parameter @param {Choice} choice */
function outcome(parameter, { rows, nodes, reads_as }) {
  if (parameter === "decimal") return reads_as === undefined ? "left out" : String(reads_as);
  return parameter === "key" ? counted(nodes ?? 0, "node") : counted(rows ?? 0, "row");
}

/** @param {Documents} documents @param {Question} question @param {Change} change @param {string} [chosen] */
export function choiceButtons(documents, { parameter, choices }, change, chosen) {
  return el(
    "div",
    { class: "choices" },
    choices.map((choice) =>
      button(
        [choiceName(documents, parameter, choice.value), " ", el("small", {}, outcome(parameter, choice))],
        () => choice.value !== chosen && change(parameter, choice.value),
        {
          "aria-pressed": chosen !== undefined && String(choice.value === chosen),
          "data-key": `${chosen === undefined ? "answer" : "choice"} ${parameter} ${choice.value}`,
        },
      ),
    ),
  );
}
