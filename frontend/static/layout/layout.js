// Lays out a tree of boxes: each open group on its own, innermost first, then all are put in place.
import { arrange } from "./arrange.js";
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

/** @param {LayoutInput} input @returns {Layout} */
export function layOut(input) {
  const count = input.parent.length;
  const shown = visibleItems(input);
  const levels = splitIntoLevels(input, shown);
  const box = {
    x: new Float64Array(count),
    y: new Float64Array(count),
    width: input.width.slice(),
    height: input.height.slice(),
    spine: input.width.map((width) => width / 2),
  };
  let total = 0;
  for (const level of [...levels.values()].reverse()) {
    arrange(level, levels, box);
    level.nets.clear();
    total += level.pieces.length;
  }

  const wires = new Float64Array(total);
  let at = 0;
  for (const { group, children, pieces } of levels.values()) {
    for (const child of children) {
      box.x[child] += box.x[group];
      box.y[child] += box.y[group];
    }
    const shift = [box.x[group], box.y[group], box.x[group], box.y[group], 0, 0];
    for (let index = 0; index < pieces.length; index++) wires[at++] = pieces[index] + shift[index % WIRE];
  }
  return { shown, open: input.open, ...box, wires };
}
