// The same ancestry that the server computes, here so that a click waits on no request and a saved page needs none.
import { isState } from "./helpers.js";
import { prefixOf } from "./stage.js";
import { GETITEM, isInBlob, isOp } from "./targets.js";

/** @import { Node, StageState } from "../../schema" */
/** @import { Stage } from "./stage.js" */

/** @param {Stage} stage @param {Iterable<string>} starts @param {"inputs" | "users"} direction @returns {Set<string>} */
function reach({ nodes, dataflow }, starts, direction) {
  const next = dataflow[direction];
  const seen = new Uint8Array(nodes.length);
  const found = new Set();
  for (const pending = Array.from(starts, (id) => dataflow.index.get(id) ?? 0); pending.length; ) {
    for (const index of next[pending.pop() ?? 0]) {
      if (seen[index]) continue;
      seen[index] = 1;
      found.add(nodes[index].id);
      pending.push(index);
    }
  }
  return found;
}

/** @param {Stage} stage @param {Iterable<string>} ids */
export const upstream = (stage, ids) => reach(stage, ids, "inputs");

/** @param {Stage} stage @param {Iterable<string>} ids */
export const downstream = (stage, ids) => reach(stage, ids, "users");

/** @param {Stage} stage @param {string[]} ids */
const origins = (stage, ids) => [...new Set(ids.flatMap((id) => stage.linksByNode.get(id) ?? []).map((l) => l.origin))];

/** @param {Stage} child @param {string[]} ids */
const made = (child, ids) => [...new Set(ids.flatMap((id) => child.linksByOrigin.get(id) ?? []).map((l) => l.node))];

export class Ancestry {
  #ready;

  /** @param {Map<string, Stage>} stages Those that have been downloaded.
   * @param {() => StageState[]} ready All that the model has ready, in its order. */
  constructor(stages, ready) {
    this.stages = stages;
    this.#ready = ready;
  }

  /** @param {Stage} stage */
  parent(stage) {
    return this.stages.get(stage.graph.parent ?? "");
  }

  /** @param {Stage} stage */
  children(stage) {
    return [...this.stages.values()].filter((other) => {
      const opensHistory = other.owner?.steps[0] === other;
      return other.graph.parent === stage.id && !opensHistory;
    });
  }

  /** @param {Stage} stage @returns {Stage[]} the stage, then each that it descends from */
  line(stage) {
    const line = [stage];
    for (const at of line) {
      const parent = this.parent(at);
      if (parent && !line.includes(parent)) line.push(parent);
    }
    return line;
  }

  /** @param {Stage} from @param {Stage} to @returns {(id: string) => string[]} a node's counterparts in `to` */
  crossing(from, to) {
    const [up, down] = [this.line(from), this.line(to)];
    const shared = up.find((stage) => down.includes(stage));
    if (!shared) return () => [];
    const rising = up.slice(0, up.indexOf(shared));
    const falling = down.slice(0, down.indexOf(shared)).reverse();
    return (id) =>
      falling.reduce(
        (ids, at) => made(at, ids),
        rising.reduce((ids, at) => origins(at, ids), [id]),
      );
  }

  /** Two lowerings of one stage have no links of their own: all that came from one of its nodes are counterparts.
   * @param {Stage} one @param {Stage} other @returns {Stage | undefined} that stage, unless one came from the other */
  fork(one, other) {
    const theirs = this.line(other);
    const shared = this.line(one).find((stage) => theirs.includes(stage));
    return shared === one || shared === other ? undefined : shared;
  }

  /** The kinds of evidence on the way between a node and one of its counterparts.
   * @param {Stage} from @param {string} id @param {Stage} to @param {string} other @returns {string[]} */
  evidence(from, id, to, other) {
    const [up, down] = [this.line(from), this.line(to)];
    const links = [...up.filter((at) => !down.includes(at)), ...down.filter((at) => !up.includes(at))].flatMap((at) => {
      const [start, startId, end, endId] = up.includes(at) ? [from, id, to, other] : [to, other, from, id];
      const parent = /** @type {Stage} */ (this.parent(at));
      const leading = this.crossing(start, at)(startId).flatMap((node) => at.linksByNode.get(node) ?? []);
      return leading.filter(({ origin }) => this.crossing(parent, end)(origin).includes(endId));
    });
    return [...new Set(links.map((link) => link.evidence))];
  }

  /** As the API gives it: the handle carried back from the model's first ready stage made from this one, or else the
   * node's own. While that stage is on its way there is none, rather than one that would change.
   * @param {Stage} stage @param {Node} node */
  handle(stage, node) {
    const child = this.#ready().find(({ parent }) => parent === stage.id);
    if (!child) return node.debug_handle;
    const carried = this.stages.get(child.id)?.graph.parent_handles;
    return carried && (Object.hasOwn(carried, node.id) ? carried[node.id] : node.debug_handle);
  }

  /** For a region such as `no_grad`, which lowering replaces by its body: the nodes that its ops became.
   * @param {Stage} stage @param {Node} node @param {Stage} later @returns {string[]} none if it was not inlined */
  inlinedAs(stage, node, later) {
    if (later.graph.matches || !node.inputs.some((id) => stage.node(id).role === "body")) return [];
    const across = this.crossing(stage, later);
    if (across(node.id).some((id) => later.node(id).target === node.target)) return [];
    const ops = stage.calledBy(node).filter(isOp);
    return [...new Set(ops.flatMap(({ id }) => across(id)))];
  }

  /** A .pte does not name the weights in a blob, so one that is gone is known only by the delegated ops that take it.
   * @param {Stage} stage @param {Node} node @param {Stage} later @returns {string[]} those ops, in `stage` */
  packedFor(stage, node, later) {
    if (!later.graph.program || !isState(node)) return [];
    const across = this.crossing(stage, later);
    if (across(node.id).length) return [];
    const [passed, takers] = [new Set([node.id]), new Set()];
    for (const user of passed.values()) {
      for (const id of stage.users.get(user) ?? []) {
        const results = across(id).map((result) => later.node(result));
        if (results.some(isInBlob)) takers.add(id);
        // A weight reaches its op through its partition's input, and often a dequantize or a permute.
        else if (!results.length && passed.has(stage.node(id).inputs[0] ?? user)) passed.add(id);
      }
    }
    return [...takers];
  }

  /** The node that answers for one with no descendants of its own. Tracing records a `getitem` under the op that it
   * unpacks, and a subgraph's frame under the op that calls it. In ETRecords and older stages, so are a region's ops.
   * @param {Stage} stage @param {Node} node @param {Stage} later @returns {Node | undefined} */
  tracedWith(stage, node, later) {
    const { folded = {} } = later.graph;
    if (Object.hasOwn(folded, node.id)) return stage.byId.get(folded[node.id]);
    const holder = node.role === "body" ? node : stage.bodies.get(prefixOf(node.id));
    const caller = holder && stage.byId.get(stage.users.get(holder.id)?.[0] ?? "");
    const isItem = node.target === GETITEM && stage.users.has(node.id);
    const inlined = caller && this.inlinedAs(stage, caller, later).length > 0;
    // Where the ops of a region have links of their own, one that has none was removed.
    if (inlined && !isOp(node)) return caller;
    const isPart = !inlined && (node.role === "body" || caller?.target.startsWith("higher_order.wrap_with"));
    const owner = isPart ? caller : isItem ? stage.byId.get(node.inputs[0]) : undefined;
    if (!owner) return undefined;
    const survives = this.crossing(stage, later)(owner.id).length || this.inlinedAs(stage, owner, later).length;
    return survives ? owner : this.tracedWith(stage, owner, later);
  }
}
