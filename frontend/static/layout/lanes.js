// Gives each wire that skips rows a lane to the right of the boxes it passes, the shortest wires innermost.
/** @import { Plan } from "./arrange.js" */

export const LANE = 8;
// Beyond this many in one row, wires share an outermost lane, which keeps the work linear.
const MOST_LANES = 24;

/** Sets `lane`, measured from the spine.
 * @param {Plan} plan @param {number[]} edges the right edge of each row @param {number[]} wires
 * @returns {number} the right edge of all */
export function assignLanes({ from, row: rowOf, lastRow, lane }, edges, wires) {
  let right = edges.reduce((most, edge) => Math.max(most, edge), 0);
  /** @param {number} wire */
  const span = (wire) => lastRow[wire] - rowOf[from[wire]];
  const long = wires.filter((wire) => span(wire) > 1).sort((a, b) => span(a) - span(b));
  if (!long.length) return right;
  /** The slots of each row, of which `counts` are in use. */
  const taken = new Uint16Array(edges.length * MOST_LANES);
  const counts = new Uint8Array(edges.length);
  const full = new Uint8Array(edges.length);
  /** @type {number[]} For each slot, the last wire that found it in its way. */
  const blocks = [];
  const crowded = [];

  for (const wire of long) {
    const first = rowOf[from[wire]] + 1;
    let row = first;
    let slot = 0;
    for (; row < lastRow[wire] && !full[row]; row++) {
      slot = Math.max(slot, Math.ceil(edges[row] / LANE) + 1);
      for (let at = 0; at < counts[row]; at++) blocks[taken[row * MOST_LANES + at]] = wire;
    }
    if (row < lastRow[wire]) {
      full.fill(1, first, row);
      crowded.push(wire);
      continue;
    }
    while (blocks[slot] === wire) slot++;
    for (row = first; row < lastRow[wire]; row++) {
      taken[row * MOST_LANES + counts[row]] = slot;
      full[row] = Number(++counts[row] >= MOST_LANES);
    }
    lane[wire] = slot * LANE;
    right = Math.max(right, lane[wire]);
  }
  for (const wire of crowded) lane[wire] = right + LANE;
  return crowded.length ? right + LANE : right;
}
