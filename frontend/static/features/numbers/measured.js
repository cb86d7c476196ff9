// What an accuracy report was measured on. A model is known by its graph alone, so its name says nothing of that.
import { el } from "../../ui/dom.js";
import { facts, remark } from "../../ui/parts.js";

/** @import { Fingerprinted, Numbers } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */

const INPUTS_NOTE = "Inputs: ";

/** @param {number} seconds */
const timeText = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {Numbers} report */
export const filesText = ({ files }) => files?.map(({ name }) => name).join(" and ") ?? "unknown files";

/** One line that tells a report from the others of its model. @param {Numbers} report */
export function measuredText(report) {
  const weights = report.files?.map(({ fingerprint }) => fingerprint.slice(0, 8)).join(", ");
  return [filesText(report), weights && `weights ${weights}`, report.measured && timeText(report.measured)]
    .filter(Boolean)
    .join(" · ");
}

/** @param {string} what @param {Fingerprinted} it */
const fingerprinted = (what, { name, fingerprint }) =>
  el("div", {}, name, el("div", { class: "muted" }, `${what} `, el("span", { class: "mono" }, fingerprint)));

/** @param {Numbers} report @returns {Child[]} */
export function measuredOn({ files, inputs, measured, notes }) {
  // Reports of every version have a note on their inputs.
  const inputsNote = notes.find((note) => note.startsWith(INPUTS_NOTE));
  const caution = files
    ? "These figures belong to those weights, not to whichever file you dropped last: every file with this graph opens this page."
    : "This report does not say which weights it was measured on, so it may not be of your file. Measure again to be sure.";
  return [
    facts([
      [files?.length === 1 ? "File" : "Files", files?.map((file) => fingerprinted("weights", file)) ?? "unknown"],
      ["Inputs", inputs ? fingerprinted("values", inputs) : (inputsNote?.slice(INPUTS_NOTE.length, -1) ?? "unknown")],
      ["Measured", measured ? timeText(measured) : "unknown"],
    ]),
    el("p", { class: "caution" }, caution),
    ...notes.filter((note) => note !== inputsNote).map((note) => remark(note)),
  ];
}
