// One line of source code, with its expression marked, and what is not known of it.
import { el } from "./dom.js";
import { breakable } from "./parts.js";

/** @import { Span } from "../../schema" */

export const OR_BELOW = "In or below this call. The file holds only callers; fromnode run finds the exact expression.";

/** @param {Span} span */
export function markedCode({ code, line, column, end_line, end_column = 0, indent = 0 }) {
  if (column === undefined) return el("code", {}, code);
  const letters = [...code];
  const [from, to] = [Math.max(0, column - indent), end_line === line ? end_column - indent : letters.length];
  const [before, within, after] = [letters.slice(0, from), letters.slice(from, to), letters.slice(to)].map((it) =>
    it.join(""),
  );
  return el("code", {}, breakable(before), el("mark", {}, breakable(within)), breakable(after));
}
