// Finds nodes. Every word of a query must match; `field:word` looks in one field, and `/.../` is a regular expression.
import { shortFile } from "./files.js";
import { stateName, valueText } from "./format.js";
import { isOp } from "./targets.js";

/** @import { Frame, Node } from "../../schema" */
/** @import { Ancestry } from "./ancestry.js" */
/** @import { NodeOutcomes } from "./outcomes.js" */
/** @import { Stage } from "./stage.js" */

/** @param {Node} node */
const isPlumbing = ({ target }) => /quantize_|choose_qparams|getitem/.test(target);

const FIELDS = /** @type {const} */ (["name", "op", "module", "file", "pass", "shape", "dtype", "handle"]);
/** @typedef {{ field: (typeof FIELDS)[number] | undefined, word?: string, test: (text: string) => boolean }} Term */

const TERM = new RegExp(
  `(?:(${FIELDS.join("|")}):)?(?:/((?:\\\\.|[^/\\\\])+)/(?=\\s|$)|((?:\\[[^\\]]*\\]?|\\S)+))`,
  "g",
);

/** People copy names from a printed graph, a log or their code: `%add`, `aten::add`, `torch.ops.aten.add`.
 * @param {string} text */
const plain = (text) =>
  text
    .toLowerCase()
    .replaceAll(" ", "")
    .replaceAll("::", ".")
    .replace(/^%|^(?:torch\.ops|executorch\.exir\.dialects\.edge\._ops|exir_ops\.edge)\./, "");

/** `h.1` is not in `h.10`, nor `7` in `768`. @param {string} text @param {string} wanted */
function includesWhole(text, wanted) {
  /** @param {number} at */
  const isDigit = (at) => text[at] >= "0" && text[at] <= "9";
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    if (!isDigit(at + wanted.length) && !(isDigit(at) && isDigit(at - 1))) return true;
  }
  return false;
}

/** @param {string} word @param {string | undefined} field @returns {Term["test"]} */
function wordTest(word, field) {
  const wanted = field === "shape" ? plain(word).replace(/(?<=\d)x(?=\d)/g, ",") : plain(word);
  if (field === "handle") return (text) => text === wanted;
  // Line 4 is not line 42.
  if (/:\d+$/.test(wanted)) return (text) => plain(text).endsWith(wanted);
  if (/(?:^|[._])\d+$/.test(wanted)) return (text) => includesWhole(plain(text), wanted);
  return (text) => plain(text).includes(wanted);
}

/** The runtime writes an instruction as `0:6733`, after its chain, of which there is only one. @param {string} query */
export function instructionIn(query) {
  const [, number] = query.match(/^\s*(?:instruction\s+)?0:(\d+)\s*$/i) ?? [];
  return number === undefined ? undefined : Number(number);
}

/** Every model has its own word for a layer, and logs write a handle in several ways. @param {string} query */
const asTyped = (query) =>
  query
    .replace(/(?<=^|\s)(?:layer|block)s?\s+(?=\d+(?:\s|$))/gi, "")
    .replace(/(?<=^|\s)(?:debug[_ ]?)?handle\s*[=: ]\s*(?=\d)/gi, "handle:");

/** @param {string} query @returns {Term[] | null} null if a regular expression is malformed */
export function parseQuery(query) {
  try {
    return [...asTyped(query).matchAll(TERM)].map(([, field, pattern, word]) => {
      const expression = pattern && new RegExp(pattern, "i");
      const test = expression ? (/** @type {string} */ text) => expression.test(text) : wordTest(word, field);
      return { field: FIELDS.find((known) => known === field), word, test };
    });
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

/** @param {Pick<Term, "field" | "word">} term */
const isNumber = ({ field, word }) => !field && /^\d+$/.test(word ?? "");

/** A stage before or after the handles were given finds the nodes that are linked to the one that has it.
 * @param {Ancestry} ancestry @param {Stage} stage @param {Term["test"]} test @returns {(node: Node) => boolean} */
function withHandle(ancestry, stage, test) {
  /** @param {Node} node */
  const has = (node) => test(String(ancestry.handle(stage, node) ?? ""));
  if (stage.nodes.some(has)) return has;
  for (const other of ancestry.stages.values()) {
    if (!ancestry.line(stage).includes(other) && !ancestry.line(other).includes(stage)) continue;
    const bearers = other.nodes.filter(({ debug_handle: handle }) => handle !== undefined && test(String(handle)));
    const linked = new Set(bearers.map(({ id }) => id).flatMap((id) => ancestry.crossing(other, stage)(id)));
    if (bearers.length) return ({ id }) => linked.has(id);
  }
  return has;
}

/** Tests each row of the stage's tables once, rather than once for each node that shares it.
 * @param {Ancestry} ancestry @param {Stage} stage @param {Term} term @param {NodeOutcomes | null} outcomes
 * @param {boolean} namesLayer Then `attention` means all that an attention module holds.
 * @returns {(node: Node) => boolean} */
function matcher(ancestry, stage, { field, word, test }, outcomes, namesLayer) {
  const { values, sources, modules } = stage.graph;
  /** @param {Frame} frame */
  const inFrame = (frame) => test(`${shortFile(frame.file)}:${frame.line}`);
  /** @type {boolean[]} */
  const inModule = [];
  for (const { type, parent } of modules) {
    const isInherited = namesLayer && inModule[parent ?? -1] && modules[parent ?? -1].path !== "";
    inModule.push(isInherited || test(type.split(".").pop() ?? ""));
  }
  const inShape = values.map((value) => test(valueText(value).replace(/^\w*/, "")));
  const inDtype = values.map((value) => test(value.dtype) || test(valueText(value).split("[")[0]));
  const inType = values.map((value) => !field && test(valueText(value)));
  /** @type {boolean[]} */
  const inChain = [];
  for (const { pass_name, parents } of sources)
    inChain.push(test(pass_name) || parents.some((parent) => inChain[parent]));
  /** @type {Record<(typeof FIELDS)[number], (node: Node) => boolean>} */
  const tests = {
    name: (node) => test(node.id) || (node.op === "placeholder" && test(stateName(node))),
    op: (node) => node.op !== "placeholder" && test(node.target),
    module: (node) => test(node.module) || inModule[node.scope ?? -1],
    file: stage.passingThrough(inFrame),
    pass: (node) =>
      node.sources.some((source) => inChain[source]) || test(outcomes?.pass.get(node) ?? node.created_by ?? ""),
    shape: (node) => node.values.some((value) => inShape[value] || inType[value]),
    dtype: (node) => node.values.some((value) => inDtype[value]),
    handle: field === "handle" ? withHandle(ancestry, stage, test) : () => false,
  };
  if (field) return tests[field];
  // A bare number is that of a layer, where there is one.
  /** @param {Node} node */
  const inLayer = (node) => node.module.split(/[.@]/).includes(word ?? "");
  if (isNumber({ field, word }) && stage.nodes.some(inLayer)) return inLayer;
  // A bare word would match every node through a path or a pass name, so those two need their shape or prefix.
  const { name, op, module, shape, dtype, file } = tests;
  const namesFile = stage.graph.frames.some(
    ({ file: path, line }) =>
      test(`${path.split(/[/\\]/).pop()}:${line}`) && !test(path.replace(/^.*[/\\]|\.\w+$/g, "")),
  );
  /** @param {Node} node */
  const described = (node) => name(node) || op(node) || module(node) || shape(node) || dtype(node);
  if (namesFile) return (node) => described(node) || file(node);
  if (stage.nodes.some(described)) return described;
  // A word that means nothing else may be a file's name.
  return stage.passingThrough((frame) => test(frame.file.split(/[/\\]/).pop() ?? ""));
}

/** @param {Ancestry} ancestry @param {Stage} stage @param {string} query @param {NodeOutcomes | null} outcomes
 * @returns {Set<string>} node ids: those of the very name, then ops with a result, then the rest, each in program order */
export function search(ancestry, stage, query, outcomes) {
  const wanted = instructionIn(query);
  if (wanted !== undefined)
    return new Set(stage.nodes.flatMap(({ id, instruction }) => (instruction === wanted ? id : [])));
  const terms = parseQuery(query) ?? [];
  const namesLayer = terms.some(isNumber);
  const matchers = terms.map((term) => matcher(ancestry, stage, term, outcomes, namesLayer));
  const found = matchers.length ? stage.nodes.filter((node) => matchers.every((matches) => matches(node))) : [];
  const name = plain(query);
  /** @param {Node} node */
  const rank = (node) => (node.name === name ? 0 : isOp(node) && node.values.length && !isPlumbing(node) ? 1 : 2);
  return new Set(found.sort((a, b) => rank(a) - rank(b)).map(({ id }) => id));
}
