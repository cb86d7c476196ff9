// A laid-out stage, and how each of its boxes is marked.
/** @import { Node } from "../../schema" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Tree } from "../graph/tree.js" */
/** @import { Layout } from "../layout/layout.js" */
/** @import { Traced } from "../state/trace.js" */
/** @import { Box } from "./boxes.js" */

/** @typedef {{ left: number, top: number, right: number, bottom: number }} Rect */
/** @typedef {{ stage: Stage, tree: Tree, boxes: Box[], layout: Layout }} Scene */
/** How an overlay shows one node: a colour by name, and a short text so that colour is not the only sign.
 * @typedef {{ tone: string, text: string }} Paint */
/** @typedef {{ paint: (node: Node) => Paint | null, sum?: (nodes: Node[]) => string }} Painter */

/**
 * @typedef {object} Marks
 * @property {Traced | null} traced
 * @property {Uint8Array} strongest For each item, the strongest mark of anything in it, as an index into MARKS.
 * @property {Uint8Array} found For each item, whether it holds a search result.
 * @property {Set<string>} hits
 * @property {Painter | null} painter
 */

export const MARKS = /** @type {const} */ (["plain", "downstream", "upstream", "counterpart", "picked"]);
export const UPSTREAM = MARKS.indexOf("upstream");
export const COUNTERPART = MARKS.indexOf("counterpart");

/** @param {Tree} tree @param {Iterable<string>} ids @param {Uint8Array} into @param {number} level */
function raise({ items, itemOf }, ids, into, level) {
  for (const id of ids) {
    for (let at = itemOf.get(id) ?? -1; at >= 0 && into[at] < level; at = items[at].parent) into[at] = level;
  }
}

/** @param {Tree} tree @param {Traced | null} traced @param {Set<string>} hits @param {Painter | null} painter
 * @returns {Marks} */
export function markItems(tree, traced, hits, painter) {
  const strongest = new Uint8Array(tree.items.length);
  const found = new Uint8Array(tree.items.length);
  MARKS.forEach((mark, level) => {
    if (traced && mark !== "plain") raise(tree, traced[mark], strongest, level);
  });
  raise(tree, hits, found, 1);
  return { traced, strongest, found, hits, painter };
}

/** @param {Traced | null} traced @param {string} id */
export const markOf = (traced, id) => MARKS.findLast((mark) => mark === "plain" || traced?.[mark].has(id));

/** @param {Layout} layout @param {number} item @returns {Rect} */
export function rectOf({ x, y, width, height }, item) {
  return { left: x[item], top: y[item], right: x[item] + width[item], bottom: y[item] + height[item] };
}

/** @param {Scene} scene @param {string} id @returns {number} the box that shows a node, or -1 */
export const shownItem = ({ tree, layout }, id) => layout.shown[tree.itemOf.get(id) ?? -1] ?? -1;

/** @param {Scene} scene @param {Rect} rect @returns {number[]} the boxes that touch a rectangle, outermost first */
export function itemsIn({ tree, layout: { shown, open, x, y, width, height } }, { left, top, right, bottom }) {
  const items = [];
  for (let at = 1; at < shown.length; ) {
    const seen =
      shown[at] === at && y[at] < bottom && y[at] + height[at] > top && x[at] < right && x[at] + width[at] > left;
    if (seen) items.push(at);
    at = seen && open[at] ? at + 1 : tree.items[at].end;
  }
  return items;
}
