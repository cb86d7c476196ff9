// A pass history is a second lowering of the same program, so the nodes of the plain lowering have twins in it.
/** @import { Stage } from "./stage.js" */

/** The node of `history` with the same place, op and origins. @param {Stage} stage @param {string} id @param {Stage} history */
export function twinIn(stage, id, history) {
  const twin = history.byId.get(id);
  if (stage === history) return twin;
  /** @param {Stage} holder */
  const origins = (holder) => String(holder.linksByNode.get(id)?.map(({ origin }) => origin));
  const plain = !stage.owner && !stage.holds.length;
  const sameLowering =
    plain && stage.graph.parent === history.graph.parent && stage.nodes.length === history.nodes.length;
  return sameLowering && twin?.target === stage.byId.get(id)?.target && origins(stage) === origins(history)
    ? twin
    : undefined;
}
