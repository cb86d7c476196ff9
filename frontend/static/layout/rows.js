// Stacks one group's boxes in program order, on a common spine. Branches that do not depend on each other form a
// band, in which they stand side by side as columns.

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
 * @property {number} clearRows How many rows of its column are empty below it.
 */

/** @typedef {{ source: number, from: Cell, to: Cell[], lastRow: number, lane: number }} Wire */
/** @typedef {Cell[][]} Band Its columns. */

// A pane is narrow, so further branches go below.
const WIDEST_BAND = 680;
const LONGEST_BRANCH = 16;
const TALLER_AT_MOST = 8;
const BOX_GAP = 14;

/** @param {Cell[]} column @returns {[left: number, right: number]} how far it reaches from its spine */
const reachOf = (column) => [
  column.reduce((most, { spine }) => Math.max(most, spine), 0),
  column.reduce((most, { width, spine }) => Math.max(most, width - spine), 0),
];

/** @param {Band} band */
const widthOf = (band) => band.flatMap(reachOf).reduce((sum, reach) => sum + reach, BOX_GAP * (band.length - 1));

/** A small box beside a tall open group would be lost. @param {Band} band */
function fits(band) {
  const tallest = band.map((column) => column.reduce((most, { height }) => Math.max(most, height), 0));
  return widthOf(band) <= WIDEST_BAND && Math.max(...tallest) <= TALLER_AT_MOST * Math.min(...tallest);
}

/** @param {Cell} a @param {Cell} b */
const takeAlike = (a, b) => b.inputs.some((wire) => a.inputs.includes(wire));

/** @param {Cell} a @param {Cell} b */
function feedAlike(a, b) {
  const users = new Set(a.outputs.flatMap((wire) => wire.to));
  return b.outputs.some((wire) => wire.to.some((user) => users.has(user)));
}

/** Where in a lone column the branch begins that `cell` runs beside, or -1.
 * @param {Cell[]} column @param {Cell} cell @param {Set<Cell>} sources */
function forkIn(column, cell, sources) {
  let fork = -1;
  for (let at = column.length - 1; at >= Math.max(0, column.length - LONGEST_BRANCH); at--) {
    if (sources.has(column[at])) break;
    if (takeAlike(column[at], cell)) fork = at;
  }
  const last = column[column.length - 1];
  const areAlike = !cell.inputs.length === !last.inputs.length && !sources.has(last);
  return fork < 0 && areAlike && (!cell.inputs.length || feedAlike(last, cell)) ? column.length - 1 : fork;
}

/** Adds a cell to a band of several columns, if it continues one of them or runs beside them all.
 * @param {Band} band @param {Cell} cell @param {Set<Cell>} sources @returns {Band | null} */
function widened(band, cell, sources) {
  const feeders = band.filter((column) => column.some((member) => sources.has(member)));
  const last = band[band.length - 1];
  if (feeders.length > 1) return null;
  if (!feeders.length) {
    const areInputs = !cell.inputs.length && band.every((column) => column.length === 1 && !column[0].inputs.length);
    const isSibling = takeAlike(last[0], cell) || (cell.inputs.length > 0 && feedAlike(last[last.length - 1], cell));
    if (areInputs || isSibling) return [...band, [cell]];
    // What is computed from weights alone belongs to the op that follows.
    if (cell.inputs.length || !last[0].inputs.length) return null;
  }
  const own = feeders[0] ?? last;
  const others = band.filter((column) => column !== own);
  const isAlone = others.every((column) => column.length <= own.length && !column[column.length - 1].outputs.length);
  if (isAlone || own.length >= LONGEST_BRANCH) return null;
  return band.map((column) => (column === own ? [...column, cell] : column));
}

/** @param {Cell[]} boxes in program order */
function findBands(boxes) {
  /** @type {Band[]} */
  const bands = [];
  for (const cell of boxes) {
    const sources = new Set(cell.inputs.map(({ from }) => from));
    const band = bands.at(-1);
    if (band?.length === 1) {
      const fork = forkIn(band[0], cell, sources);
      const beside = fork < 0 ? null : [band[0].slice(fork), [cell]];
      if (beside && fits(beside)) {
        band[0].length = fork;
        bands.push(beside);
      } else band[0].push(cell);
      continue;
    }
    const wider = band && widened(band, cell, sources);
    if (wider && fits(wider)) bands[bands.length - 1] = wider;
    else bands.push([[cell]]);
  }
  return bands;
}

/** @param {Cell[]} boxes in program order @returns {Cell[][]} */
export function assignRows(boxes) {
  return findBands(boxes).flatMap((band) => {
    /** @type {Cell[][]} */
    const rows = Array.from({ length: Math.max(...band.map(({ length }) => length)) }, () => []);
    let edge = band.length > 1 ? -widthOf(band) / 2 : -reachOf(band[0])[0];
    for (const column of band) {
      const [left, right] = reachOf(column);
      column.forEach((cell, row) => {
        cell.left = edge + left - cell.spine;
        cell.clearRows = row === column.length - 1 ? rows.length - column.length : 0;
        rows[row].push(cell);
      });
      edge += left + right + BOX_GAP;
    }
    return rows;
  });
}
