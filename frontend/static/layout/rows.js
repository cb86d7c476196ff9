// Stacks one group's boxes in program order, on a common spine. A pane is narrow, and reading order is the point.

/** A box, or a port on the group's border.
 * @typedef {object} Cell
 * @property {number} item -1 for a port.
 * @property {number} width
 * @property {number} height
 * @property {number} spine Where its own main line runs, from its left.
 * @property {Wire[]} inputs
 * @property {Wire[]} outputs
 * @property {number} row
 * @property {number} left From the group's spine.
 */

/** @typedef {{ source: number, from: Cell, to: Cell[], lastRow: number, lane: number }} Wire */

const WIDEST_ROW = 350;
const BOX_GAP = 14;

/** Neighbours in the program stand side by side if they take the same value or feed the same box.
 * @param {Cell} a @param {Cell} b */
function areSiblings(a, b) {
  const taken = new Set(a.inputs);
  const users = new Set(a.outputs.flatMap((wire) => wire.to));
  return b.inputs.some((wire) => taken.has(wire)) || b.outputs.some((wire) => wire.to.some((user) => users.has(user)));
}

/** @param {Cell[]} boxes in program order @returns {Cell[][]} */
export function assignRows(boxes) {
  /** @type {Cell[][]} */
  const rows = [];
  /** @param {Cell[]} row */
  const widthOf = (row) => row.reduce((sum, cell) => sum + cell.width + BOX_GAP, -BOX_GAP);
  for (const cell of boxes) {
    const row = rows.at(-1) ?? [];
    const free = row.length && !cell.inputs.some(({ from }) => row.includes(from));
    if (free && widthOf([...row, cell]) <= WIDEST_ROW && areSiblings(row[row.length - 1], cell)) row.push(cell);
    else rows.push([cell]);
  }
  for (const row of rows) {
    let left = row.length > 1 ? -widthOf(row) / 2 : -row[0].spine;
    for (const cell of row) {
      cell.left = left;
      left += cell.width + BOX_GAP;
    }
  }
  return rows;
}
