// The rows of the source pane: a whole file, or else the single lines that torch recorded.
import { keepEach } from "../graph/memo.js";
import { el } from "../ui/dom.js";
import { codeOf, hueOf } from "./listing.js";
import { coloured } from "./python.js";

/** @import { Piece } from "../graph/printed.js" */
/** @import { Line } from "../graph/source-index.js" */
/** @import { Gutter } from "../ui/feature.js" */
/** A row with no number stands for lines that are not known.
 * @typedef {{ number?: number, pieces: Piece[], line?: Line }} SourceRow */

const colouredOnce = keepEach(coloured);

/** @param {Line[]} lines @returns {SourceRow[]} */
function singleLines(lines) {
  return lines.flatMap((line, index) => {
    const { frame } = line;
    const [pieces] = coloured([frame.code || "# torch did not record this line's text"]);
    const row = { number: frame.line, pieces: [/** @type {Piece} */ (["", "  "]), ...pieces], line };
    const before = lines[index - 1]?.frame;
    if (before?.line === frame.line - 1) return [row];
    return [{ pieces: [["comment", before?.function === frame.function ? "⋯" : `⋯ in ${frame.function}`]] }, row];
  });
}

/** @param {Line[]} lines those of one file that made nodes @param {string[] | undefined} text @returns {SourceRow[]} */
export function sourceRows(lines, text) {
  if (!text) return singleLines(lines);
  const byNumber = new Map(lines.map((line) => [line.frame.line, line]));
  return colouredOnce(text).map((pieces, index) => ({ number: index + 1, pieces, line: byNumber.get(index + 1) }));
}

/** The indentation is a piece of its own, which a narrow pane draws narrower. @param {Piece[]} pieces @returns {Piece[]} */
function withIndent([[kind, text] = ["", ""], ...rest]) {
  const body = text.trimStart();
  return [["indent", text.slice(0, text.length - body.length)], [kind, body], ...rest];
}

/** @param {Gutter[]} columns @param {(column: Gutter) => { text: string, tone?: string, title?: string } | undefined} cellOf */
export function gutterCells(columns, cellOf) {
  return columns.map((column) => {
    const { text, tone, title } = cellOf(column) ?? {};
    const classes = `figure${column.inUse ? "" : " spare"}${tone ? ` toned tone-${tone}` : ""}`;
    return el("span", { class: classes, title }, text);
  });
}

/** @param {SourceRow} row @param {string} key @param {string} mark @param {Gutter[]} columns */
export function drawSourceRow({ number, pieces, line }, key, mark, columns) {
  return el(
    "div",
    { class: `row ${line ? hueOf(line.frame.line) : "idle"} ${mark}`, "data-line": number },
    el(
      "span",
      { class: "gutter" },
      el("span", { class: "line-number" }, number === undefined ? "" : String(number)),
      gutterCells(columns, ({ cells }) => cells.get(key)),
    ),
    codeOf(withIndent(pieces)),
  );
}
