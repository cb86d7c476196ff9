// A stage's document with the indexes that the page needs.
import { valueText } from "./format.js";

/** @import { Frame, Graph, Link, Node, Offer } from "../../schema" */
/** What a stage may hold beside its nodes and links. @typedef {Offer["holds"][number]} Content */

/** @template K, V @param {Map<K, V[]>} map @param {K} key @param {V} value */
export function append(map, key, value) {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}

/** @param {Node} node @returns {string[]} every node whose value reaches this one directly */
export const feeding = (node) => (node.bound ? [...node.inputs, ...node.bound] : node.inputs);

/** @param {Node} node */
export const isOp = ({ op }) => op.startsWith("call_");

export class Stage {
  /** @type {Stage | null} The stage in whose document this one lies, if it is a step or generated code. */
  owner = null;
  /** @type {Stage[]} */
  steps = [];
  /** Whether its nodes are the kernels of its owner's generated code. */
  isCode = false;

  /** @param {Graph} graph @param {string} title @param {Content[]} [holds] */
  constructor(graph, title, holds = []) {
    this.holds = holds;
    this.id = graph.stage;
    this.title = title;
    this.graph = graph;
    this.nodes = graph.nodes;
    this.byId = new Map(graph.nodes.map((node) => [node.id, node]));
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
    /** The same edges by position, which a click walks many times faster. */
    this.dataflow = {
      index,
      inputs: graph.nodes.map((node) => numbered(feeding(node))),
      users: graph.nodes.map(({ id }) => numbered(this.users.get(id) ?? [])),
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

  /** @param {Node} node @returns {Frame[]} outermost first */
  frames(node) {
    return node.stack === undefined ? [] : this.graph.stacks[node.stack].map((index) => this.graph.frames[index]);
  }

  /** The innermost frame that the model's author wrote, or else the innermost one in a real file.
   * @param {Node} node */
  sourceLine(node) {
    const frames = this.frames(node);
    return (
      frames.findLast((frame) => !frame.internal) ?? frames.findLast(({ file }) => file[0] !== "<") ?? frames.at(-1)
    );
  }

  /** @param {Node} node */
  typeText(node) {
    const values = node.values.map((index) => valueText(this.graph.values[index]));
    return values.length > 1 ? `(${values.join(", ")})` : (values[0] ?? "");
  }
}

/** @param {string} id @returns {string} the subgraph part of a node id, with its slash */
export const prefixOf = (id) => id.slice(0, id.lastIndexOf("/") + 1);
