// A stage's document with the indexes that the page needs.
import { instructionName, stateName, valueText } from "./format.js";

/** @import { Conflict, Frame, Graph, Link, Node, Offer } from "../../schema" */
/** What a stage may hold beside its nodes and links. @typedef {Offer["holds"][number]} Content */

/** A node's source lines, as the library has worked them out. `StoredPlace` says what each field is.
 * @typedef {{ stage: string, node: string, line: Frame }} OriginLine
 * @typedef {{ own?: Frame, lead?: Frame, lines: Frame[], frames: Frame[], origins: OriginLine[], or_below?: boolean }} Place */

/** @template K, V @param {Map<K, V[]>} map @param {K} key @param {V} value */
export function append(map, key, value) {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}

/** @param {Node} node @returns {string[]} every node whose value reaches this one directly */
export const feeding = (node) => (node.bound ? [...node.inputs, ...node.bound] : node.inputs);

/** Puts `seq` in the place of `s27`. @param {Graph} graph @returns {Graph} */
function withNamedSizes(graph) {
  if (!graph.named_sizes) return graph;
  const names = new Map(graph.named_sizes.map(({ symbol, name }) => [symbol, name]));
  const named = (/** @type {string} */ text) => text.replace(/\w+/g, (word) => names.get(word) ?? word);
  const values = graph.values.map((value) => ({
    ...value,
    shape: value.shape?.map(named),
    expression: value.expression && named(value.expression),
  }));
  return { ...graph, values };
}

/** @type {Frame[]} */
const NO_FRAMES = [];

export class Stage {
  /** @type {Stage | null} The stage in whose document this one lies, if it is a step or generated code. */
  owner = null;
  /** @type {Stage[]} */
  steps = [];
  /** @type {Frame[][]} */
  #stacks = [];
  /** @type {Place[]} */
  #places = [];
  /** @type {string[]} */
  #valueTexts = [];
  /** Whether its nodes are the kernels of its owner's generated code. */
  isCode = false;

  /** @param {Graph} graph @param {string} title @param {Content[]} [holds] */
  constructor(graph, title, holds = []) {
    this.holds = holds;
    this.id = graph.stage;
    this.title = title;
    this.graph = withNamedSizes(graph);
    this.nodes = graph.nodes;
    /** @type {Conflict[]} In a step too, `named` is a node of the stage before all the passes. */
    this.conflicts = graph.conflicts ?? [];
    this.byId = new Map(graph.nodes.map((node) => [node.id, node]));
    /** The bytes that a weight or a blob takes in its file. */
    this.stored = new Map(graph.program?.stored.map(({ node, size }) => [node, size]));
    /** @type {Map<string, string[]>} */
    this.users = new Map();
    /** @type {Map<string, Node>} The `get_attr` node of each subgraph, by the prefix of that subgraph's ids. */
    this.bodies = new Map();
    for (const node of graph.nodes) {
      for (const input of feeding(node)) append(this.users, input, node.id);
      const body = `${prefixOf(node.id)}${node.target}/`;
      if (node.role === "body" && !this.bodies.has(body)) this.bodies.set(body, node);
    }
    const index = new Map(graph.nodes.map(({ id }, position) => [id, position]));
    const numbered = (/** @type {string[]} */ ids) => ids.map((id) => index.get(id) ?? 0);
    const written = Object.entries(graph.derived?.after_writes ?? {});
    /** @type {Map<string, string[]>} For an in-place op, the nodes that read what it wrote, and have no wire from it. */
    this.readers = new Map();
    for (const [reader, writes] of written) for (const write of writes) append(this.readers, write, reader);
    const writesTo = new Map(written);
    /** All of these edges by position, which a click walks many times faster. */
    this.dataflow = {
      index,
      inputs: graph.nodes.map((node) =>
        numbered(writesTo.has(node.id) ? [...feeding(node), ...(writesTo.get(node.id) ?? [])] : feeding(node)),
      ),
      users: graph.nodes.map(({ id }) => numbered((this.users.get(id) ?? []).concat(this.readers.get(id) ?? []))),
    };
    /** @type {Map<string, Link[]>} */
    this.linksByNode = new Map();
    /** @type {Map<string, Link[]>} */
    this.linksByOrigin = new Map();
    // Matches are drawn and followed as links are, but the page never calls them provenance.
    const matches = graph.matches?.map(
      ({ node, other }) => /** @type {Link} */ (/** @type {unknown} */ ({ node, origin: other, evidence: "match" })),
    );
    for (const link of matches ?? graph.links) {
      append(this.linksByNode, link.node, link);
      append(this.linksByOrigin, link.origin, link);
    }
  }

  /** @param {string} id */
  node(id) {
    const node = this.byId.get(id);
    if (!node) throw new Error(`The ${this.id} stage has no node ${id}.`);
    return node;
  }

  /** How a list names a node. In a .pte, an id is only a number. @param {string} id */
  label(id) {
    const node = this.byId.get(id);
    if (node && this.graph.program && node.signature && node.role && node.role !== "input") return stateName(node);
    return node?.instruction === undefined ? id : instructionName(node);
  }

  /** @param {Node} node @returns {Frame[]} outermost first */
  frames({ stack }) {
    if (stack === undefined) return NO_FRAMES;
    this.#stacks[stack] ??= this.graph.stacks[stack].map((index) => this.graph.frames[index]);
    return this.#stacks[stack];
  }

  /** Nodes that have only one same stack get the same object. @param {Node} node @returns {Place} */
  place({ id }) {
    const { frames, derived } = /** @type {Required<Graph>} */ (this.graph);
    const row = derived.of_nodes[this.dataflow.index.get(id) ?? 0];
    const stored = derived.places[row];
    this.#places[row] ??= {
      own: frames[stored.own ?? -1],
      lead: frames[stored.lead ?? -1],
      or_below: stored.or_below,
      lines: stored.lines.map((index) => frames[index]),
      frames: stored.frames.map((index) => frames[index]),
      origins: stored.origins.map((origin) => ({ ...origin, line: frames[origin.line] })),
    };
    return this.#places[row];
  }

  /** Tells whether a frame that passes `test` leads to a node. Each frame is tested once, however many share it.
   * @param {(frame: Frame) => boolean} test @returns {(node: Node) => boolean} */
  passingThrough(test) {
    const passing = new Set(this.graph.frames.filter(test));
    return (node) => this.place(node).frames.some((frame) => passing.has(frame));
  }

  /** The nodes of the subgraphs that a node calls, at any depth. @param {Node} node */
  calledBy({ id, inputs }) {
    const held = inputs.map((input) => this.node(input)).filter(({ role }) => role === "body");
    const prefixes = held.map(({ target }) => `${prefixOf(id)}${target}/`);
    return prefixes.flatMap((prefix) => this.nodes.filter((node) => node.id.startsWith(prefix)));
  }

  /** @param {Node} node */
  typeText(node) {
    const values = node.values.map((index) => {
      this.#valueTexts[index] ??= valueText(this.graph.values[index]);
      return this.#valueTexts[index];
    });
    return values.length > 1 ? `(${values.join(", ")})` : (values[0] ?? "");
  }
}

/** @param {string} id @returns {string} the subgraph part of a node id, with its slash */
export const prefixOf = (id) => id.slice(0, id.lastIndexOf("/") + 1);
