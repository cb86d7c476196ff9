// The links between the two panes, as JSON or CSV.
import { lineKey } from "../../graph/format.js";

/** @import { Stage } from "../../graph/stage.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */

/** One row for each link, and one for each node of the later stage that has none.
 * @param {Ancestry} ancestry @param {Stage[]} stages */
function linkRows(ancestry, [earlier, later]) {
  if (!later) throw new Error("There are no links until the panes show two different stages.");
  const back = ancestry.crossing(later, earlier);
  const apart = ancestry.fork(later, earlier) ? ["same_origin"] : [];
  return later.nodes.flatMap((node) => {
    const origins = back(node.id);
    const line = later.place(node).lead;
    return (origins.length ? origins : [null]).map((origin) => ({
      node: node.id,
      target: node.target,
      origin,
      origin_target: origin && earlier.node(origin).target,
      evidence: origin && [...apart, ...ancestry.evidence(later, node.id, earlier, origin)].join("+"),
      debug_handle: ancestry.handle(later, node) ?? null,
      module: node.module,
      source: line ? lineKey(line) : null,
    }));
  });
}

/** @param {string} model @param {Ancestry} ancestry @param {Stage[]} stages the earlier first */
export function linksJson(model, ancestry, stages) {
  const links = linkRows(ancestry, stages);
  const document = { model, from: stages[0].id, to: stages[1].id, links };
  return new Blob([JSON.stringify(document, null, 1)], { type: "application/json" });
}

/** @param {string | number | null} value */
function csvCell(value) {
  // A spreadsheet runs a cell that starts with one of these, quoted or not.
  const text = String(value ?? "").replace(/^(?=[\t\r]|\s*[=+\-@＝＋－＠])/, "'");
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Ancestry} ancestry @param {Stage[]} stages the earlier first */
export function linksCsv(ancestry, stages) {
  const rows = linkRows(ancestry, stages);
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells.map(csvCell).join()}\r\n`);
  // Without the byte order mark, Excel misreads letters outside ASCII.
  return new Blob(["\ufeff", ...lines], { type: "text/csv" });
}
