// A row of source code, cut where its expressions begin and end, so that each can be marked and clicked.
import { spanKey } from "../graph/format.js";
import { el } from "../ui/dom.js";

/** @import { Span } from "../../schema" */
/** @import { Piece } from "../graph/printed.js" */

/** @param {Span} span @param {number} number of a line @returns {[number, number] | null} its columns on that line */
function columnsOn({ line, column, end_line = line, end_column = 0 }, number) {
  if (column === undefined || number < line || number > end_line) return null;
  return [number === line ? column : 0, number === end_line ? end_column : Infinity];
}

/** The inner of two expressions begins later or ends sooner. @param {Span} a @param {Span} b */
const innerFirst = (a, b) =>
  (a.end_line ?? 0) - (b.end_line ?? 0) ||
  (a.end_column ?? 0) - (b.end_column ?? 0) ||
  b.line - a.line ||
  (b.column ?? 0) - (a.column ?? 0);

/** @param {Piece[]} pieces @param {number} number of the line @param {number} shift from a column to its letter here
 * @param {Span[]} spans those that made nodes @param {Span[]} marked */
export function codeWithExpressions(pieces, number, shift, spans, marked) {
  /** @param {Span[]} all */
  const here = (all) =>
    all.flatMap((span) => {
      const columns = columnsOn(span, number);
      return columns ? { span, from: columns[0] + shift, to: columns[1] + shift } : [];
    });
  const [clickable, lit] = [here(spans).sort((a, b) => innerFirst(a.span, b.span)), here(marked)];
  const cuts = [...new Set([...clickable, ...lit].flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  let start = 0;
  const parts = pieces.flatMap(([kind, text]) => {
    // Python counts a letter outside the basic plane once.
    const [letters, first] = [[...text], start];
    start += letters.length;
    const edges = [first, ...cuts.filter((cut) => cut > first && cut < start), start];
    return edges.slice(1).map((end, at) => {
      const part = letters.slice(edges[at] - first, end - first).join("");
      /** @param {{ from: number, to: number }} range */
      const holds = ({ from, to }) => kind !== "indent" && kind !== "comment" && from <= edges[at] && end <= to;
      const [inner, isLit] = [clickable.find(holds), lit.some(holds)];
      if (!part || !(kind || inner || isLit)) return part;
      return el(
        isLit ? "mark" : "span",
        { class: kind && `syntax-${kind}`, "data-span": inner && spanKey(inner.span) },
        part,
      );
    });
  });
  return el("code", {}, parts);
}
