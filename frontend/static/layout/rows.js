// Stacks one group's boxes in program order, on a common spine. Branches that do not depend on each other form a
// band, in which they stand side by side as columns.

/** @import { Plan } from "./arrange.js" */
/** @typedef {number[][]} Band Its columns of items. */

const LONGEST_BRANCH = 16;
const TALLER_AT_MOST = 8;
const BOX_GAP = 14;

/** How far a column reaches from its spine, and its tallest box. @param {Plan} plan @param {number[]} column */
function sizeOf({ width, height, spine }, column) {
  const size = { left: 0, right: 0, tallest: 0 };
  for (const item of column) {
    size.left = Math.max(size.left, spine[item]);
    size.right = Math.max(size.right, width[item] - spine[item]);
    size.tallest = Math.max(size.tallest, height[item]);
  }
  return size;
}

/** @param {ReturnType<typeof sizeOf>[]} sizes */
const widthOf = (sizes) => sizes.reduce((sum, { left, right }) => sum + left + right, BOX_GAP * (sizes.length - 1));

/** A small box beside a tall open group would be lost. @param {Plan} plan @param {Band} band @param {number} room */
function fits(plan, band, room) {
  const sizes = band.map((column) => sizeOf(plan, column));
  return widthOf(sizes) <= room && sizes.every((a) => sizes.every((b) => a.tallest <= TALLER_AT_MOST * b.tallest));
}

/** @param {Plan} plan @param {number} item */
const hasInputs = ({ inputs }, item) => inputs.size(item) > 0;

/** @param {Plan} plan @param {number} a @param {number} b */
function feedAlike({ outputs, users }, a, b) {
  const fed = new Set();
  for (const wire of outputs.of(a)) for (const user of users.of(wire)) fed.add(user);
  return outputs.some(b, (wire) => users.some(wire, (user) => fed.has(user)));
}

/** The box that is being placed, and two questions about any earlier one.
 * @typedef {{ item: number, takesFrom: (other: number) => boolean, takesLike: (other: number) => boolean }} Newcomer */

/** @param {Plan} plan @param {number} item @returns {Newcomer} */
function newcomer({ inputs, outputs, takenBy }, item) {
  for (const wire of inputs.of(item)) takenBy[wire] = item;
  /** @param {number} wire */
  const isTaken = (wire) => takenBy[wire] === item;
  return {
    item,
    takesFrom: (other) => outputs.some(other, isTaken),
    takesLike: (other) => inputs.some(other, isTaken),
  };
}

/** Where in a lone column the branch begins that a box runs beside, or -1.
 * @param {Plan} plan @param {number[]} column @param {Newcomer} box */
function forkIn(plan, column, { item, takesFrom, takesLike }) {
  let fork = -1;
  for (let at = column.length - 1; at >= Math.max(0, column.length - LONGEST_BRANCH); at--) {
    if (takesFrom(column[at])) break;
    if (takesLike(column[at])) fork = at;
  }
  const last = column[column.length - 1];
  const areAlike = hasInputs(plan, item) === hasInputs(plan, last) && !takesFrom(last);
  return fork < 0 && areAlike && (!hasInputs(plan, item) || feedAlike(plan, last, item)) ? column.length - 1 : fork;
}

/** Adds a box to a band of several columns, if it continues one of them or runs beside them all.
 * @param {Plan} plan @param {Band} band @param {Newcomer} box @returns {Band | null} */
function widened(plan, band, { item, takesFrom, takesLike }) {
  const feeders = band.filter((column) => column.some(takesFrom));
  const last = band[band.length - 1];
  if (feeders.length > 1) return null;
  if (!feeders.length) {
    const isFed = hasInputs(plan, item);
    const areInputs = !isFed && band.every((column) => column.length === 1 && !hasInputs(plan, column[0]));
    const isSibling = takesLike(last[0]) || (isFed && feedAlike(plan, last[last.length - 1], item));
    if (areInputs || isSibling) return [...band, [item]];
    // What is computed from weights alone belongs to the op that follows.
    if (isFed || !hasInputs(plan, last[0])) return null;
  }
  const own = feeders[0] ?? last;
  /** @param {number[]} column */
  const hasEnded = (column) => column.length <= own.length && !plan.outputs.size(column[column.length - 1]);
  if (band.every((column) => column === own || hasEnded(column)) || own.length >= LONGEST_BRANCH) return null;
  return band.map((column) => (column === own ? [...column, item] : column));
}

/** @param {Plan} plan @param {Band} band @param {number} firstRow @returns {number} the row after it */
function place(plan, band, firstRow) {
  const sizes = band.map((column) => sizeOf(plan, column));
  const rows = band.reduce((most, { length }) => Math.max(most, length), 0);
  let edge = band.length > 1 ? -widthOf(sizes) / 2 : -sizes[0].left;
  band.forEach((column, index) => {
    const { left, right } = sizes[index];
    column.forEach((item, row) => {
      plan.left[item] = edge + left - plan.spine[item];
      plan.row[item] = firstRow + row;
      plan.clearRows[item] = row === column.length - 1 ? rows - column.length : 0;
    });
    edge += left + right + BOX_GAP;
  });
  return firstRow + rows;
}

/** Sets each box's `row`, from 1, with its `left` and `clearRows`. Branches go below once a band would pass `room`.
 * @param {Plan} plan @param {number[]} items in program order @param {number} room @returns {number} the row after them */
export function assignRows(plan, items, room) {
  let row = 1;
  /** @type {Band} */
  let band = [[]];
  for (const item of items) {
    if (plan.alone?.[item]) {
      row = place(plan, [[item]], place(plan, band, row));
      band = [[]];
      continue;
    }
    const box = newcomer(plan, item);
    if (band.length === 1) {
      const [column] = band;
      const fork = column.length ? forkIn(plan, column, box) : -1;
      const beside = fork < 0 ? null : [column.slice(fork), [item]];
      if (beside && fits(plan, beside, room)) {
        column.length = fork;
        row = place(plan, band, row);
        band = beside;
      } else column.push(item);
      continue;
    }
    const wider = widened(plan, band, box);
    if (wider && fits(plan, wider, room)) band = wider;
    else {
      row = place(plan, band, row);
      band = [[item]];
    }
  }
  return place(plan, band, row);
}
