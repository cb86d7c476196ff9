// What happened to each node between two stages.

import { opName } from "./format.js";
import { DELEGATE, GETITEM, isInBlob, isOp, MEMORY_VIEW } from "./targets.js";

/** @import { Node } from "../../schema" */
/** @import { Ancestry } from "./ancestry.js" */
/** @import { Stage } from "./stage.js" */
/** @typedef {"kept" | "decomposed" | "folded" | "inlined" | "removed" | "untraced" | "created" | "unknown"} Outcome */

export class NodeOutcomes {
  /** @param {Ancestry} ancestry @param {Stage} earlier @param {Stage} later */
  constructor(ancestry, earlier, later) {
    this.earlier = earlier;
    this.later = later;
    const forward = ancestry.crossing(earlier, later);
    const back = ancestry.crossing(later, earlier);
    /** @type {Map<Node, Outcome>} */
    this.of = new Map();
    /** @type {Map<Node, Node[]>} */
    this.became = new Map();
    for (const node of earlier.nodes) {
      const results = forward(node.id).map((id) => later.node(id));
      this.became.set(node, results);
      if (ancestry.inlinedAs(earlier, node, later).length) this.of.set(node, "inlined");
      else if (results.length) this.of.set(node, survival(node, results));
      else if (ancestry.packedFor(earlier, node, later).length) this.of.set(node, "folded");
      else this.of.set(node, ancestry.tracedWith(earlier, node, later) ? "folded" : "removed");
    }
    const between = ancestry.line(later).filter((stage) => !ancestry.line(earlier).includes(stage));
    /** @type {Map<Node, string>} The pass that made a node with no origin, or removed one with no descendant. */
    this.pass = new Map();
    for (const node of later.nodes) {
      const [origin] = back(node.id);
      if (origin !== undefined) {
        this.of.set(node, this.of.get(earlier.node(origin)) ?? "unknown");
        continue;
      }
      const makers = between.flatMap((stage) =>
        ancestry
          .crossing(
            later,
            stage,
          )(node.id)
          .map((id) => stage.node(id)),
      );
      const pass = makers.findLast((maker) => maker.created_by)?.created_by;
      this.of.set(node, pass ? "created" : "unknown");
      if (pass) this.pass.set(node, pass);
    }
    for (const stage of between.toReversed()) {
      const parent = ancestry.parent(stage);
      const removers = new Map(Object.entries(stage.graph.removed_by));
      const untraced = new Set(stage.graph.derived?.untraced);
      const toParent = parent && removers.size + untraced.size ? ancestry.crossing(earlier, parent) : () => [];
      for (const node of earlier.nodes) {
        if (this.of.get(node) !== "removed") continue;
        for (const id of toParent(node.id)) {
          if (removers.has(id)) this.pass.set(node, removers.get(id) ?? "");
          else if (untraced.has(id)) this.of.set(node, "untraced");
        }
      }
    }
  }

  /** @param {Stage} stage @param {Outcome[]} outcomes */
  count(stage, ...outcomes) {
    return stage.nodes.filter((node) => outcomes.includes(this.of.get(node) ?? "unknown")).length;
  }
}

/** `view_copy` and `add_` are the same ops as `view` and `add`. @param {Node} node */
const stem = (node) => (node.target === MEMORY_VIEW ? "view" : opName(node).replace(/_(copy)?$/, ""));

/** A delegate call comes from every op of its partition, and is no part of what one of them became.
 * @param {Node} node @param {Node} result */
const isCallAround = (node, result) => result.target === DELEGATE && node.target !== DELEGATE;

/** An op is kept if one op of the same name stands for it. @param {Node} node @param {Node[]} results @returns {Outcome} */
function survival(node, results) {
  if (!isOp(node)) return "kept";
  const ops = results.filter((result) => isOp(result) && result.target !== GETITEM && !isCallAround(node, result));
  // A backend has names of its own for its ops.
  if (ops.length === 1 && isInBlob(ops[0])) return "kept";
  return ops.length <= 1 && stem(ops[0] ?? node) === stem(node) ? "kept" : "decomposed";
}
