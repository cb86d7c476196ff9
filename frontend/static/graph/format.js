// The short forms in which the page writes things.
import { fileLabel, isNamedBy, shortFile } from "./files.js";
import { DELEGATE, isBookkeeping } from "./targets.js";

/** @import { Node, Span, Value } from "../../schema" */

/** `12,345.6`. The browser's own formatter takes longer to start than a graph takes to draw. @param {number} value */
export const grouped = (value) => String(value).replace(/^\d{4,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text @param {number} longest */
export const clipped = (text, longest) => (text.length > longest ? `${text.slice(0, longest - 1)}…` : text);

/** @param {string} dtype */
function shortDtype(dtype) {
  return dtype.replace(/^(b?f)loat(?=\d)|^(u)int(?=\d)|^(i)nt(?=\d)|^(c)omplex(?=\d)/, "$1$2$3$4");
}

/** `f32[1, 128]`, or `f32≤[1, 128]` for an upper bound, and then any dim order. @param {Value} value */
export function valueText({ dtype, shape, expression, bounded, dim_order: order }) {
  if (!shape) return `${dtype} ${expression ?? ""}`.trim();
  return `${shortDtype(dtype)}${bounded ? "≤" : ""}[${shape.join(", ")}]${order ? ` order ${order.join(",")}` : ""}`;
}

/** @param {{ file: string, line: number }} a @param {{ file: string, line: number }} b */
export const sameLine = (a, b) => a.line === b.line && a.file === b.file;

/** `addmm` for `aten.addmm.default`; a placeholder goes by its name. @param {Node} node */
export function opName(node) {
  const { op, name, target } = node;
  if (op === "placeholder" || op === "output") return name;
  if (op !== "call_function" || isBookkeeping(node)) return target;
  if (target.includes("::")) return target.split("::")[1].split(".")[0];
  const parts = target.split(".");
  return parts[0] === "torch" ? parts[parts.length - 1] : (parts[1] ?? target);
}

/** `mul.Scalar` for `aten.mul.Scalar`. The default overload goes without saying. @param {Node} node */
export function overloadName(node) {
  if (node.target.includes("::")) return node.target.split("::")[1];
  const [namespace, , overload = "default"] = node.target.split(".");
  return overload === "default" || namespace === "torch" ? opName(node) : `${opName(node)}.${overload}`;
}

/** @param {Node} node @param {string} name */
export const argumentOf = ({ args }, name) => args.find(([its]) => its === name)?.[1];

/** `41 add.out`, or `42 XnnpackBackend` for a delegate call. @param {Node} node */
export function instructionName(node) {
  return `${node.instruction} ${(node.target === DELEGATE && argumentOf(node, "backend")) || overloadName(node)}`;
}

/** The name under which a model holds a parameter, buffer or constant. @param {Node} node */
export const stateName = ({ signature, name }) => signature?.slice(signature.indexOf(":") + 1) ?? name;

/** `model.py:42` @param {Span} frame */
export const placeText = ({ file, line }) => `${fileLabel(file)}:${line}`;

/** How a link names a source line. @param {Span} frame */
export const lineKey = ({ file, line }) => `${shortFile(file)}:${line}`;

/** @param {Span} span */
const extentOf = ({ column, end_line, end_column }) =>
  column === undefined ? "" : `@${column}-${end_line}:${end_column}`;

/** How a link names an expression, or its line if no more is known. @param {Span} span */
export const spanKey = (span) => lineKey(span) + extentOf(span);

/** @param {string} key of a line or an expression @returns {[line: string, extent: string]} */
export function splitKey(key) {
  const [, line, extent = ""] = /^(.*?)(@\d+-\d+:\d+)?$/s.exec(key) ?? [];
  return [line, extent];
}

/** A line stands for all of its expressions. @param {string} key @returns {(span: Span) => boolean} */
export function meantBy(key) {
  const [line, extent] = splitKey(key);
  return (span) => (!extent || extentOf(span) === extent) && isNamedBy(lineKey(span), line);
}

/** What the page calls a method, as fromnode_graphs/programs.py does: several .pte files can each have a `forward`.
 * @param {{ method?: string, name?: string, program?: string }} of */
export const methodLabel = ({ name, method = name, program }) =>
  method && program ? `${program}: ${method}` : (method ?? "");
