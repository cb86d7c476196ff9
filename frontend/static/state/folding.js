// Which modules are open: the view's depth, and its exceptions.
import { isSmall } from "../graph/tree.js";

/** @import { Tree } from "../graph/tree.js" */
/** @import { View } from "./link.js" */
/** @typedef {{ depth: View["depth"], open: string[], closed: string[] }} Folding */

export const ALL_LEVELS = 999;
const SMALL_SUBGRAPH = 40;

/** @param {Tree} tree @param {Folding} folding
 * @param {Map<string | undefined, boolean> | undefined} firstScreen What is open when the view has no depth.
 * @returns {Uint8Array} 1 for each open group */
export function openGroups(tree, folding, firstScreen) {
  const [open, closed] = [new Set(folding.open), new Set(folding.closed)];
  return Uint8Array.from(tree.items, ({ group, depth, count, node }, index) => {
    if (!group || !index) return Number(!index);
    if (open.has(group.key) || closed.has(group.key)) return Number(open.has(group.key));
    if (folding.depth !== null) return Number(depth <= folding.depth);
    // The instructions come first; a blob is opened on request.
    if (group.type === "blob") return 0;
    return Number(node ? count <= SMALL_SUBGRAPH : (firstScreen?.get(group.key) ?? isSmall(tree, index)));
  });
}

/** @param {Folding} folding @param {string[]} keys @param {boolean} opened */
export function withGroups(folding, keys, opened) {
  const [open, closed] = [folding.open, folding.closed].map((list) => list.filter((key) => !keys.includes(key)));
  (opened ? open : closed).push(...new Set(keys));
  return { open, closed };
}

/** The exceptions once a group has been opened or closed.
 * @param {Folding} folding @param {Tree} tree @param {Uint8Array} open @param {number} index
 * @param {string[]} twins The keys of the groups that follow it. */
export function toggled(folding, { items }, open, index, twins = []) {
  const opening = !open[index];
  let last = index;
  // A module that only wraps another opens with it.
  while (opening && items[last + 1].group && items[last + 1].end === items[index].end) last++;
  const keys = items.slice(index, last + 1).map(({ group }) => group?.key ?? "");
  return withGroups(folding, [...keys, ...twins], opening);
}
