// Syntax colours for Python, as pieces of text: no markup is ever parsed.
import "../vendor/prism-core.js";
import "../vendor/prism-python.js";

/** @import { Piece } from "../graph/printed.js" */
/** @import { Token } from "../vendor/prism-core.js" */

// The grammar can take quadratic time on a long line, or on a huge file.
const MOST_LETTERS = 400_000;
const LONGEST_LINE = 2000;

/** @type {Record<string, string>} */
const KINDS = {
  keyword: "keyword",
  boolean: "keyword",
  decorator: "keyword",
  comment: "comment",
  string: "string",
  "triple-quoted-string": "string",
  "string-interpolation": "string",
  number: "number",
  function: "op",
  "class-name": "op",
};

/** @param {Token | Token[]} token @returns {string} */
function textOf(token) {
  if (typeof token === "string") return token;
  return Array.isArray(token) ? token.map(textOf).join("") : textOf(token.content);
}

/** @param {string[]} lines @returns {Piece[][]} the pieces of each line */
export function coloured(lines) {
  const text = lines.join("\n");
  const isPlain = text.length > MOST_LETTERS || lines.some(({ length }) => length > LONGEST_LINE);
  /** @type {Piece[][]} */
  const result = [[]];
  for (const token of isPlain ? [text] : Prism.tokenize(text, Prism.languages.python)) {
    const kind = (typeof token !== "string" && KINDS[token.type]) || "";
    for (const [index, part] of textOf(token).split("\n").entries()) {
      if (index) result.push([]);
      if (part) result[result.length - 1].push([kind, part]);
    }
  }
  return result;
}
