// Weights, quantize and dequantize pairs, allocations and size arithmetic are drawn as chips on the op that they serve.
import { append, feeding } from "./stage.js";
import { GETITEM, MEMORY_ALLOC } from "./targets.js";

/** @import { Node } from "../../schema" */
/** @import { Stage } from "./stage.js" */
/** @typedef {"state" | "size" | "alloc" | "scales" | "quantize" | "dequantize"} Help */
/** The first node is the one that the op takes, and the others lead to it. @typedef {{ help: Help, nodes: Node[] }} Folded */

const QUANTIZING = /^(?:quantized_decomposed|torchao)\.(dequantize|quantize|choose_qparams)/;
const SIZE_OP = /^(?:_?operator\.|math\.|torch\.sym_|aten\.sym_(?:size|numel|stride))/;
const LONGEST_CHAIN = 32;

/** @param {Node} node */
export const isState = ({ role }) => role === "parameter" || role === "buffer" || role === "constant";

/** @param {Stage} stage @param {Node} node @param {Map<string, Help>} earlier @returns {Help | undefined} */
function helpOf({ graph }, node, earlier) {
  if (isState(node)) return "state";
  // What runs as a kernel of its own costs time, and stays in sight.
  if (node.op !== "call_function" || node.instruction !== undefined) return;
  if (node.target === MEMORY_ALLOC) return "alloc";
  if (node.target === GETITEM) return earlier.get(node.inputs[0]) === "scales" ? "scales" : undefined;
  if (SIZE_OP.test(node.target) && node.values.every((index) => !graph.values[index].shape)) return "size";
  const word = node.not_delegated ? undefined : QUANTIZING.exec(node.target)?.[1];
  return word === "choose_qparams" ? "scales" : /** @type {Help | undefined} */ (word);
}

/** The nodes that are not boxes. A helper that leads to no op is one, so that every node has a place.
 * @param {Stage} stage */
function findHelpers(stage) {
  /** @type {Map<string, Help>} */
  const helpers = new Map();
  for (const node of stage.nodes) {
    const help = helpOf(stage, node, helpers);
    if (help) helpers.set(node.id, help);
  }
  const taken = new Set(stage.nodes.flatMap((node) => (node.role === "body" ? [] : node.inputs)));
  for (const [id, help] of helpers) if (help !== "state" && !taken.has(id)) helpers.delete(id);
  return helpers;
}

export class Helpers {
  #stage;
  #helps;
  /** @type {Map<string, Node[]>} The quantize nodes of each op's result. */
  #after = new Map();
  /** @type {Set<string>} */
  #placed = new Set();

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    this.#helps = findHelpers(stage);
    for (const [id, help] of this.#helps) {
      const node = stage.node(id);
      const [input, ...scales] = node.inputs;
      // With scales that are computed, it quantizes for the op that follows.
      if (help !== "quantize" || !input || scales.length || this.has(input)) continue;
      append(this.#after, input, node);
      this.#placed.add(id);
    }
  }

  /** @param {string} id */
  has(id) {
    return this.#helps.has(id);
  }

  /** Call it for the ops in program order: what leads to a shared helper is only under its first chip.
   * @param {Node} op @returns {Folded[]} */
  chipsOf(op) {
    // Nearly every view takes a size, and its shape says so already.
    const isShown = (/** @type {string} */ id) => this.#helps.get(id) !== "size" || !this.#placed.has(id);
    const before = op.inputs.filter((id) => this.has(id) && isShown(id)).map((id) => this.#withWhatLeadsTo(id));
    const after = (this.#after.get(op.id) ?? []).map((node) => [node]);
    return [...before, ...after].map((nodes) => ({ help: this.#helps.get(nodes[0].id) ?? "state", nodes }));
  }

  /** @param {string} id */
  #withWhatLeadsTo(id) {
    const nodes = [this.#stage.node(id)];
    this.#placed.add(id);
    for (const { inputs } of nodes) {
      for (const input of inputs.filter((it) => this.has(it) && !this.#placed.has(it))) {
        this.#placed.add(input);
        nodes.push(this.#stage.node(input));
      }
    }
    return nodes;
  }

  /** The boxes whose values reach an op. A size draws no wire, since it would run beside the whole model.
   * @param {Node} op @returns {Node[]} */
  sourcesOf(op) {
    const ids = new Set(feeding(op));
    const most = ids.size + LONGEST_CHAIN;
    for (const id of ids) {
      const passesOn = this.has(id) && this.#helps.get(id) !== "size" && ids.size < most;
      if (passesOn) for (const input of this.#stage.node(id).inputs) ids.add(input);
    }
    return [...ids].filter((id) => !this.has(id)).map((id) => this.#stage.node(id));
  }
}
