// Gives each wire that skips rows a lane to the right of the boxes it passes, the shortest wires innermost.
/** @import { Cell, Wire } from "./rows.js" */

export const LANE = 8;
// Beyond this many in one row, wires share an outermost lane, which keeps the work linear.
const MOST_LANES = 24;

/** Sets `lane`, measured from the spine. @param {Cell[][]} rows @param {Wire[]} wires @returns {number} the right edge */
export function assignLanes(rows, wires) {
  const edges = rows.map((cells) => cells.reduce((edge, cell) => Math.max(edge, cell.left + cell.width), 0));
  /** @type {number[][]} */
  const taken = rows.map(() => []);
  const full = new Uint8Array(rows.length);
  /** @param {Wire} wire */
  const span = (wire) => wire.lastRow - wire.from.row;
  const crowded = [];
  let right = edges.reduce((most, edge) => Math.max(most, edge), 0);

  for (const wire of wires.filter((long) => span(long) > 1).sort((a, b) => span(a) - span(b))) {
    const [first, busy] = [wire.from.row + 1, new Set()];
    let [row, slot] = [first, 0];
    for (; row < wire.lastRow && !full[row]; row++) {
      slot = Math.max(slot, Math.ceil(edges[row] / LANE) + 1);
      for (const other of taken[row]) busy.add(other);
    }
    if (row < wire.lastRow) {
      full.fill(1, first, row);
      crowded.push(wire);
      continue;
    }
    while (busy.has(slot)) slot++;
    for (row = first; row < wire.lastRow; row++) full[row] = Number(taken[row].push(slot) >= MOST_LANES);
    wire.lane = slot * LANE;
    right = Math.max(right, wire.lane);
  }
  for (const wire of crowded) wire.lane = right + LANE;
  return crowded.length ? right + LANE : right;
}
