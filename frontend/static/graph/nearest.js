// Of several nodes, the one that is closest to where the user is.
import { isOp } from "./targets.js";

/** @import { Stage } from "./stage.js" */

/** @param {string[]} a @param {string[]} b */
function sharedDepth(a, b) {
  let depth = 0;
  while (depth < a.length && a[depth] === b[depth]) depth++;
  return depth;
}

/** An op that shares the most modules with `here`, and of those the nearest in program order.
 * @param {Stage} stage @param {string[]} ids @param {string | undefined} here @returns {string | undefined} */
export function nearest(stage, ids, here) {
  const ops = ids.filter((id) => isOp(stage.node(id)));
  const candidates = ops.length ? ops : ids;
  if (here === undefined) return candidates[0];
  const path = stage.node(here).module.split(".");
  /** @param {string} id */
  const position = (id) => stage.dataflow.index.get(id) ?? 0;
  const scores = candidates.map((id) => {
    const depth = sharedDepth(path, stage.node(id).module.split("."));
    return depth * stage.nodes.length - Math.abs(position(id) - position(here));
  });
  return candidates[scores.reduce((best, score, index) => (score > scores[best] ? index : best), 0)];
}
