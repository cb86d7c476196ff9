// Finds nodes. Every word of a query must match; `field:word` looks in one field, and `/.../` is a regular expression.
import { shortFile, valueText } from "./format.js";
import { isGenerated } from "./lines.js";

/** @import { Frame, Node } from "../../schema" */
/** @import { Ancestry } from "./ancestry.js" */
/** @import { NodeOutcomes } from "./outcomes.js" */
/** @import { Stage } from "./stage.js" */

const FIELDS = /** @type {const} */ (["name", "op", "module", "file", "pass", "shape", "dtype", "handle"]);
/** @typedef {{ field: (typeof FIELDS)[number] | undefined, test: (text: string) => boolean }} Term */

const TERM = new RegExp(
  `(?:(${FIELDS.join("|")}):)?(?:/((?:\\\\.|[^/\\\\])+)/(?=\\s|$)|((?:\\[[^\\]]*\\]?|\\S)+))`,
  "g",
);

/** @param {string} word @param {string | undefined} field @returns {Term["test"]} */
function wordTest(word, field) {
  const wanted = word.toLowerCase().replaceAll(" ", "");
  if (field === "handle") return (text) => text === wanted;
  // Line 4 is not line 42.
  if (/:\d+$/.test(wanted)) return (text) => text.toLowerCase().endsWith(wanted);
  const sizes = field === "shape" ? wanted.replace(/(?<=\d)x(?=\d)/g, ",") : wanted;
  return (text) => text.toLowerCase().replaceAll(" ", "").includes(sizes);
}

/** @param {string} query @returns {Term[] | null} null if a regular expression is malformed */
export function parseQuery(query) {
  try {
    return [...query.matchAll(TERM)].map(([, field, pattern, word]) => {
      const expression = pattern && new RegExp(pattern, "i");
      const test = expression ? (/** @type {string} */ text) => expression.test(text) : wordTest(word, field);
      return { field: FIELDS.find((known) => known === field), test };
    });
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

/** Tests each row of the stage's tables once, rather than once for each node that shares it.
 * @param {Ancestry} ancestry @param {Stage} stage @param {Term} term @param {NodeOutcomes | null} outcomes
 * @returns {(node: Node) => boolean} */
function matcher(ancestry, stage, { field, test }, outcomes) {
  const { values, sources, modules } = stage.graph;
  /** @param {Frame} frame */
  const inFrame = (frame) => !isGenerated(frame) && test(`${shortFile(frame.file)}:${frame.line}`);
  const inModule = modules.map(({ type }) => test(type.split(".").pop() ?? ""));
  const inShape = values.map((value) => test(valueText(value).replace(/^\w*/, "")));
  const inDtype = values.map((value) => test(value.dtype) || test(valueText(value).split("[")[0]));
  const inType = values.map((value) => !field && test(valueText(value)));
  /** @type {boolean[]} */
  const inChain = [];
  for (const { pass_name, parents } of sources)
    inChain.push(test(pass_name) || parents.some((parent) => inChain[parent]));
  /** @type {Record<(typeof FIELDS)[number], (node: Node) => boolean>} */
  const tests = {
    name: (node) => test(node.id),
    op: (node) => node.op !== "placeholder" && test(node.target),
    module: (node) => test(node.module) || inModule[node.scope ?? -1],
    file: ancestry.lines.passingThrough(stage, inFrame),
    pass: (node) =>
      node.sources.some((source) => inChain[source]) || test(outcomes?.pass.get(node) ?? node.created_by ?? ""),
    shape: (node) => node.values.some((value) => inShape[value] || inType[value]),
    dtype: (node) => node.values.some((value) => inDtype[value]),
    handle: (node) => test(String(ancestry.handle(stage, node) ?? "")),
  };
  if (field) return tests[field];
  // A bare word would match every node through a path or a pass name, so those two need their shape or prefix.
  const { name, op, module, shape, dtype, file } = tests;
  const frames = new Set(ancestry.line(stage).map(({ graph }) => graph.frames));
  const namesFile = [...frames]
    .flat()
    .some(
      ({ file: path, line }) =>
        test(`${path.split(/[/\\]/).pop()}:${line}`) && !test(path.replace(/^.*[/\\]|\.\w+$/g, "")),
    );
  return (node) => name(node) || op(node) || module(node) || shape(node) || dtype(node) || (namesFile && file(node));
}

/** @param {Ancestry} ancestry @param {Stage} stage @param {string} query @param {NodeOutcomes | null} outcomes
 * @returns {Set<string>} node ids, in program order */
export function search(ancestry, stage, query, outcomes) {
  const matchers = (parseQuery(query) ?? []).map((term) => matcher(ancestry, stage, term, outcomes));
  const found = matchers.length ? stage.nodes.filter((node) => matchers.every((matches) => matches(node))) : [];
  return new Set(found.map(({ id }) => id));
}
