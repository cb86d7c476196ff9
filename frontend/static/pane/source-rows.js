// The rows of the source pane: a whole file, or else the statements or single lines that were recorded.
import { keepEach } from "../graph/memo.js";
import { el } from "../ui/dom.js";
import { codeWithExpressions } from "./expressions.js";
import { hueOf } from "./listing.js";
import { coloured } from "./python.js";

/** @import { Span } from "../../schema" */
/** @import { Piece } from "../graph/printed.js" */
/** @import { Line } from "../graph/source-index.js" */
/** @import { Gutter } from "../ui/feature.js" */
/** A row with no number stands for lines that are not known. `shift` leads from a column to its letter.
 * @typedef {{ number?: number, pieces: Piece[], line?: Line, shift?: number }} SourceRow */

const NOT_RECORDED = "# The text of this line was not recorded";
const colouredOnce = keepEach(coloured);

/** The runs of recorded lines that have one of the given lines in them.
 * @param {Map<number, Line>} byNumber @param {Record<string, string>} statements */
function runsOf(byNumber, statements) {
  /** @type {number[][]} */
  const runs = [];
  for (const number of [...new Set([...byNumber.keys(), ...Object.keys(statements).map(Number)])].sort(
    (a, b) => a - b,
  )) {
    if (runs.at(-1)?.at(-1) === number - 1) runs.at(-1)?.push(number);
    else runs.push([number]);
  }
  return runs.filter((run) => run.some((number) => byNumber.has(number)));
}

/** @param {Map<number, Line>} byNumber @param {Record<string, string>} statements @returns {SourceRow[]} */
function recordedRows(byNumber, statements) {
  let within = "";
  return runsOf(byNumber, statements).flatMap((run) => {
    const texts = run.map((at) => statements[at] ?? (byNumber.get(at)?.frame.code || NOT_RECORDED));
    const margin = texts.reduce((least, text) => Math.min(least, text.length - text.trimStart().length), Infinity);
    const name = byNumber.get(run.find((at) => byNumber.has(at)) ?? 0)?.frame.function ?? "";
    /** @type {SourceRow} */
    const gap = { pieces: [["comment", name === within ? "⋯" : `⋯ in ${name}`]] };
    within = name;
    const pieces = coloured(texts.map((text) => `  ${text.slice(margin)}`));
    const rows = run.map((number, at) => {
      const line = byNumber.get(number);
      const lost = number in statements ? 0 : line?.frame.code ? (line.frame.indent ?? 0) : Infinity;
      return { number, pieces: pieces[at], line, shift: 2 - margin - lost };
    });
    return [gap, ...rows];
  });
}

/** @param {Line[]} lines those of one file that made nodes @param {string[] | undefined} text
 * @param {Record<string, string> | undefined} statements @returns {SourceRow[]} */
export function sourceRows(lines, text, statements) {
  const byNumber = new Map(lines.map((line) => [line.frame.line, line]));
  if (!text) return recordedRows(byNumber, statements ?? {});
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

/** @param {SourceRow} row @param {string} key @param {string} mark @param {Gutter[]} columns
 * @param {Span[]} spans the file's expressions that made nodes @param {Span[]} marked those of the selection */
export function drawSourceRow({ number, pieces, line, shift = 0 }, key, mark, columns, spans, marked) {
  return el(
    "div",
    { class: `row ${line ? hueOf(line.frame.line) : "idle"} ${mark}`, "data-line": number },
    el(
      "span",
      { class: "gutter" },
      el("span", { class: "line-number" }, number === undefined ? "" : String(number)),
      gutterCells(columns, ({ cells }) => cells.get(key)),
    ),
    codeWithExpressions(withIndent(pieces), number ?? 0, shift, spans, marked),
  );
}
