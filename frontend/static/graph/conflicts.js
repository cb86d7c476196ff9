// Nodes that carry the metadata of one earlier node, but come from another.

/** @import { Ancestry } from "./ancestry.js" */
/** @import { Stage } from "./stage.js" */

/** `node` is in `stage`. `named`, whose metadata it carries, and its true `origins` are in `earlier`.
 * @typedef {{ stage: Stage, node: string, earlier: Stage, named: string, origins: string[], pass?: string }} Dispute */

/** @param {Ancestry} ancestry @param {Stage} stage @returns {Dispute[]} */
export function disputesIn(ancestry, stage) {
  const earlier = ancestry.parent(stage.owner ?? stage);
  if (!earlier || !stage.conflicts.length) return [];
  const back = ancestry.crossing(stage, earlier);
  return stage.conflicts.map(({ node, named, pass_name: pass }) => ({
    stage,
    node,
    earlier,
    named,
    origins: back(node),
    pass,
  }));
}

/** A node's own disputes, and those of its origins, whose chains it has taken over.
 * @param {Ancestry} ancestry @param {Stage} stage @param {string} id */
export function disputesBehind(ancestry, stage, id) {
  return ancestry
    .line(stage)
    .filter((at) => at.conflicts.length && (at === stage || !at.owner))
    .flatMap((at) => {
      const ids = ancestry.crossing(stage, at)(id);
      return disputesIn(ancestry, at).filter(({ node }) => ids.includes(node));
    });
}
