// Lays out a tree of boxes: each open group on its own, innermost first, then all are put in place.
import { arrange, newPlan, PADDING } from "./arrange.js";
import { splitIntoLevels, visibleItems } from "./levels.js";

/**
 * Items are numbered in program order, each group before its contents. Item 0 is the root.
 * @typedef {object} LayoutInput
 * @property {Int32Array} parent
 * @property {Uint8Array} open
 * @property {Uint8Array} hidden
 * @property {Float64Array} width For an open group, the least width that its heading needs.
 * @property {Float64Array} height
 * @property {Int32Array} edges Pairs of items, from and to, in the order of the second.
 * @property {Uint8Array} [alone] 1 for an item that may not stand beside another, whatever its edges say.
 * @property {number} [room] The width that the whole should keep to, by putting branches below each other.
 */

/**
 * @typedef {object} Layout
 * @property {Int32Array} shown The item that stands for each item: itself, a closed group around it, or -1.
 * @property {Uint8Array} open
 * @property {Float64Array} x
 * @property {Float64Array} y
 * @property {Float64Array} width
 * @property {Float64Array} height
 * @property {Float64Array} spine Where the main line of dataflow runs, from each box's left.
 * @property {Float64Array} wires WIRE numbers a piece: x1, y1, x2, y2, the source item, the item it enters or -1.
 */

export const WIRE = 6;
// Wider than this, a band of branches is no longer taken in at a glance.
export const MOST_ROOM = 720;

/** @param {LayoutInput} input @returns {Layout} */
export function layOut(input) {
  const { parent, open, room = MOST_ROOM } = input;
  const shown = visibleItems(input);
  const plan = newPlan(input, splitIntoLevels(input, shown));
  const { groups, x, y, width, height, spine } = plan;
  // A wire has at most two pieces where it begins, and two for each user.
  const wires = new Float64Array(2 * WIRE * (plan.source.length + plan.users.values.length));
  let filled = 0;
  /** @type {import("./arrange.js").AddPiece} */
  function add(x1, y1, x2, y2, source, entered) {
    wires[filled++] = x1;
    wires[filled++] = y1;
    wires[filled++] = x2;
    wires[filled++] = y2;
    wires[filled++] = source;
    wires[filled++] = entered;
  }
  /** @type {number[]} Where each group's pieces end. They begin where the next group's end. */
  const ends = new Array(groups.length + 1).fill(0);
  for (let index = groups.length - 1; index >= 0; index--) {
    let frames = 1;
    for (let around = groups[index]; around > 0; around = parent[around]) frames++;
    arrange(plan, groups[index], room - 2 * PADDING * frames, add);
    ends[index] = filled;
  }

  for (let item = 1; item < shown.length; item++) {
    if (shown[item] !== item) continue;
    x[item] += x[parent[item]];
    y[item] += y[parent[item]];
  }
  groups.forEach((group, index) => {
    for (let at = ends[index + 1]; at < ends[index]; at += WIRE) {
      wires[at] += x[group];
      wires[at + 1] += y[group];
      wires[at + 2] += x[group];
      wires[at + 3] += y[group];
    }
  });
  return { shown, open, x, y, width, height, spine, wires: wires.subarray(0, filled) };
}
