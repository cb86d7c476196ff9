// What was understood of a table: its key, stage and decimal mark, its first rows, and what was left out.
import { counted } from "../../graph/format.js";
import { el } from "../../ui/dom.js";
import { facts, list, remark, section } from "../../ui/parts.js";
import { choiceButtons, choiceName } from "./choices.js";

/** @import { Choice, LeftOut, Numbers, Question, Reading } from "../../../schema" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Change } from "./choices.js" */

const SINGULAR = { cells: "cell", rows: "row", columns: "column", entries: "entry" };

/** @param {string} summary @param {string[]} examples @param {number} count */
function listing(summary, examples, count) {
  const rest = count - examples.length;
  const lines = rest > 0 ? [...examples, `and ${rest.toLocaleString("en-US")} more`] : examples;
  return el(
    "details",
    {},
    el("summary", {}, summary),
    list(lines, (line) => [line], Infinity),
  );
}

/** @param {LeftOut} it */
function leftOut({ what, count, reason, examples }) {
  const things = `${count.toLocaleString("en-US")} ${count === 1 ? SINGULAR[what] : what}`;
  return listing(`${things} left out: ${reason}`, examples, count);
}

/** One line for all the columns, each with its reason. @param {LeftOut[]} all */
function columnsLeftOut(all) {
  const count = all.reduce((sum, it) => sum + it.count, 0);
  const names = all.flatMap(({ examples, reason }) => examples.map((name) => `${name}: ${reason}`));
  return count > 0 && listing(`${counted(count, "column")} left out`, names, count);
}

/** @param {Numbers} table */
function unmatchedRows({ unmatched, reading }) {
  const count = reading?.unmatched_rows ?? unmatched.length;
  if (count) return listing(`${counted(count, "row")} matched no node`, unmatched, count);
  return remark(`Every ${reading?.left_out.some(({ what }) => what === "rows") ? "other " : ""}row matched a node.`);
}

/** @param {Reading} reading @param {number} column */
function firstRows({ first_rows }, column) {
  /** @param {string[]} cells @param {"th" | "td"} tag */
  const line = (cells, tag) =>
    el(
      "tr",
      {},
      cells.map((cell, at) => el(tag, { class: at ? "number" : tag === "td" && "mono" }, cell)),
    );
  const rows = first_rows.map(({ nodes, cells, values }) => {
    const value = values[column] === null ? "–" : String(Number(values[column].toPrecision(10)));
    return line([nodes.join(", "), cells[column], value], "td");
  });
  return el(
    "table",
    { class: "first-rows", "aria-label": "First rows" },
    el("thead", {}, line(["First rows", "Written", "Read"], "th")),
    el("tbody", {}, rows),
  );
}

/** @param {Reading} reading @param {Change} [change] */
function headingRow({ heading_row }, change) {
  const name = (/** @type {number} */ row) => (row ? `Row ${row}` : "None");
  if (!change) return name(heading_row);
  const rows = Array.from({ length: Math.max(heading_row + 3, 6) }, (_, row) => row);
  /** @param {{ target: HTMLSelectElement }} event */
  function onchange({ target }) {
    change?.("heading_row", target.value);
    // It shows the reading in force, which a refusal leaves as it is.
    target.value = String(heading_row);
  }
  return el(
    "select",
    { "aria-label": "Heading", onchange },
    rows.map((row) => el("option", { value: row, selected: row === heading_row }, name(row))),
  );
}

/** @param {Documents} documents @param {Numbers} table @param {number} column
 * @param {Change | undefined} change @param {boolean} canAdd
 * @param {(column: number) => void} showColumn @returns {Child[]} */
export function tableReading(documents, table, column, change, canAdd, showColumn) {
  const { reading, notes } = table;
  if (!reading) return [...notes.map((note) => remark(note)), unmatchedRows(table)];
  /** @param {Question["parameter"]} parameter @param {Choice[]} choices @param {string} chosen */
  const choice = (parameter, choices, chosen) =>
    change && choices.length > 1
      ? choiceButtons(documents, { parameter, choices }, change, chosen)
      : choiceName(documents, parameter, chosen);
  const figures = el(
    "select",
    { "aria-label": "Figure", "data-key": "figure", onchange: (event) => showColumn(event.target.selectedIndex) },
    table.columns.map((name, at) => el("option", { selected: at === column }, name)),
  );
  const hasChoices = [reading.keys, reading.stages, reading.decimals].some(({ length }) => length > 1);
  return [
    section(
      "Read as",
      facts([
        [reading.keyed_by === "handle" ? "Handles in" : "Key column", choice("key", reading.keys, reading.key)],
        ["Figure", table.columns.length > 1 ? figures : table.columns[0]],
        ["Stage", choice("stage", reading.stages, table.stage)],
        ["Decimal mark", choice("decimal", reading.decimals, reading.decimal)],
        ["Heading", reading.delimiter && headingRow(reading, change)],
      ]),
      canAdd && !change && hasChoices && remark("To change these, add the file again."),
      firstRows(reading, column),
      // The first note names the key and the stage, which stand above.
      notes.slice(1).map((note) => remark(note)),
      unmatchedRows(table),
      reading.left_out.filter(({ what }) => what !== "columns").map(leftOut),
      columnsLeftOut(reading.left_out.filter(({ what }) => what === "columns")),
    ),
  ];
}
