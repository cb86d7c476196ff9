// The links between the two panes, as JSON or CSV.
import { lineKey } from "../viewer/trace.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Viewer } from "../viewer/viewer.js" */

/** One row for each link, and one for each node of the later stage that has none.
 * @param {Viewer} viewer @param {Stage} earlier @param {Stage} later */
function linkRows({ ancestry }, earlier, later) {
  const back = ancestry.crossing(later, earlier);
  return later.nodes.flatMap((node) => {
    const origins = back(node.id);
    const line = later.sourceLine(node);
    return (origins.length ? origins : [null]).map((origin) => ({
      node: node.id,
      target: node.target,
      origin,
      origin_target: origin && earlier.node(origin).target,
      evidence: origin && ancestry.evidence(later, node.id, earlier, origin).join("+"),
      debug_handle: ancestry.handle(later, node) ?? null,
      module: node.module,
      source: line ? lineKey(line) : null,
    }));
  });
}

/** @param {Viewer} viewer */
function pair(viewer) {
  const stages = viewer.shownStages().sort((a, b) => viewer.ancestry.line(a).length - viewer.ancestry.line(b).length);
  if (stages.length < 2) throw new Error("There are no links until the panes show two different stages.");
  return stages;
}

/** @param {Viewer} viewer */
export function linksJson(viewer) {
  const [earlier, later] = pair(viewer);
  const document = {
    model: viewer.model.name,
    from: earlier.id,
    to: later.id,
    links: linkRows(viewer, earlier, later),
  };
  return new Blob([JSON.stringify(document, null, 1)], { type: "application/json" });
}

/** @param {string | number | null} value */
function csvCell(value) {
  // A spreadsheet runs a cell that starts with one of these, quoted or not.
  const text = String(value ?? "").replace(/^(?=[\t\r]|\s*[=+\-@＝＋－＠])/, "'");
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Viewer} viewer */
export function linksCsv(viewer) {
  const [earlier, later] = pair(viewer);
  const rows = linkRows(viewer, earlier, later);
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells.map(csvCell).join()}\r\n`);
  // Without the byte order mark, Excel misreads letters outside ASCII.
  return new Blob(["\ufeff", ...lines], { type: "text/csv" });
}
