// A node as one line of text, which starts with its op.
import { bytes } from "./figures.js";
import { instructionName, stateName } from "./format.js";

/** @import { Node } from "../../schema" */
/** @import { Stage } from "./stage.js" */
/** A run of text, and what it is. @typedef {[kind: string, text: string]} Piece */

/** Tensors go by position. In a .pte a node's name is a number, which needs its `%`.
 * @param {Stage} stage @param {Node} node */
function argumentsText({ graph }, { args }) {
  let byName = false;
  const texts = args.map(([name, text]) => {
    byName ||= !text.includes("%");
    const value = graph.program ? text : text.replace(/%(?=[A-Za-z_])/g, "");
    return name && byName ? `${name}=${value}` : value;
  });
  return texts.join(", ").replaceAll("\n", "\\n");
}

/** @param {Stage} stage @param {Node} node @returns {Piece[]} */
function statement(stage, node) {
  const type = stage.typeText(node);
  /** @type {Piece} */
  const typed = ["type", type && `: ${type}`];
  /** @type {Piece} */
  const given = ["", `(${argumentsText(stage, node)})`];
  if (node.instruction !== undefined) return [["op", instructionName(node)], given, typed];
  if (node.op === "output") return [["keyword", "return "], given];
  if (node.op.startsWith("call_")) return [["op", node.target], given, ["", ` -> ${node.name}`], typed];
  const size = stage.stored.get(node.id);
  // The blobs of a program that was only foreseen were never compiled.
  const isSized = size !== undefined && (size > 0 || node.role !== "body");
  const held = node.signature && node.role && node.role !== "input" ? ` ${stateName(node)}` : "";
  const what = node.role === "body" ? `the subgraph ${node.target}` : `${node.role ?? node.op}${held}`;
  return [["", node.name], typed, ["comment", `  # ${what}${isSized ? `, ${bytes(size)}` : ""}`]];
}

/** The nodes of a subgraph are indented. @param {Stage} stage @param {Node} node @returns {Piece[]} */
export const printed = (stage, node) => [["", "  ".repeat(node.id.split("/").length - 1)], ...statement(stage, node)];

/** @param {Piece[]} pieces */
export const plainText = (pieces) => pieces.map(([, text]) => text).join("");
