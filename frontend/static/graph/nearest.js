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
 * @param {Stage} stage @param {string[]} ids @param {string | undefined} here
 * @param {string} [module] Where the user is, if this stage has no node there. @returns {string | undefined} */
export function nearest(stage, ids, here, module = "") {
  const ops = ids.filter((id) => isOp(stage.node(id)));
  const candidates = ops.length ? ops : ids;
  const path = ((here !== undefined && stage.node(here).module) || module).split(".");
  /** @param {string} id */
  const position = (id) => stage.dataflow.index.get(id) ?? 0;
  const scores = candidates.map((id) => {
    const depth = sharedDepth(path, stage.node(id).module.split("."));
    return depth * stage.nodes.length - Math.abs(position(id) - position(here ?? candidates[0]));
  });
  return candidates[scores.reduce((best, score, index) => (score > scores[best] ? index : best), 0)];
}
