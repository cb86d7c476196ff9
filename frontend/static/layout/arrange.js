// One open group, in phases: rows, lanes, heights, ports, then the pieces of its wires.
import { assignLanes, LANE } from "./lanes.js";
import { BORDER } from "./levels.js";
import { assignRows } from "./rows.js";

/** @import { LayoutInput } from "./layout.js" */
/** @import { Levels } from "./levels.js" */
/** @typedef {ReturnType<typeof newPlan>} Plan */
/** A group's spine, and where each of its rows begins and ends. The first and the last row hold its ports.
 * @typedef {{ spine: number, tops: number[], bottoms: number[] }} Frame */
/** @typedef {(x1: number, y1: number, x2: number, y2: number, source: number, entered: number) => void} AddPiece */

export const HEADING = 24;
export const PADDING = 10;
const ROW_GAP = 22;
const PORT_GAP = 12;
// The end of a heading, where its toggle is.
export const HEADING_END = 28;
const MOST_PORTS_MOVED = 12;

/** All that the phases work out, in one array for each figure. @param {LayoutInput} input @param {Levels} levels */
export function newPlan({ open, width, height, alone }, levels) {
  const [items, wires] = [levels.firstPort, levels.source.length];
  return {
    ...levels,
    open,
    alone,
    x: new Float64Array(items),
    y: new Float64Array(items),
    width: width.slice(),
    height: height.slice(),
    /** Where an item's own main line runs, from its left. */
    spine: width.map((size) => size / 2),
    /** By cell, as are the next two. */
    row: new Int32Array(items + wires),
    /** From the spine of the cell's group. */
    left: new Float64Array(items + wires),
    /** How many rows of its column are empty below it. */
    clearRows: new Uint8Array(items + wires),
    /** By wire, as are the next two. */
    lastRow: new Int32Array(wires),
    lane: new Float64Array(wires),
    /** The latest box to be given a row, of those that take it. */
    takenBy: new Int32Array(wires),
  };
}

/** Where a wire meets a cell, from the spine: at its port if it is an open group.
 * @param {Plan} plan @param {number} cell @param {number} wire */
function meeting({ left, spine, open, source, firstPort, portOf }, cell, wire) {
  if (cell >= firstPort) return left[cell];
  return left[cell] + spine[cell] + (open[cell] ? left[portOf(cell, source[wire])] : 0);
}

/** Where a wire is just above a row. @param {Plan} plan @param {number} wire @param {number} row */
const above = (plan, wire, row) =>
  plan.row[plan.from[wire]] === row - 1 ? meeting(plan, plan.from[wire], wire) : plan.lane[wire];

/** Sets the group's size, and each child's place in it.
 * @param {Plan} plan @param {number} group @param {number[]} children @param {number[]} wires @param {number} rows
 * @returns {Frame} */
function frameOf(plan, group, children, wires, rows) {
  const { row, left, from, lastRow, clearRows, width, height } = plan;
  const [edges, tops, bottoms] = [0, 0, 0].map((zero) => new Array(rows).fill(zero));
  let leftEdge = 0;
  for (const item of children) {
    edges[row[item]] = Math.max(edges[row[item]], left[item] + width[item]);
    bottoms[row[item]] = Math.max(bottoms[row[item]], height[item]);
    leftEdge = Math.min(leftEdge, left[item]);
  }
  const aside = [];
  for (const wire of wires) {
    const cell = from[wire];
    // The end of a short branch runs straight down its own column.
    const isStraight = clearRows[cell] > 0 && lastRow[wire] <= row[cell] + clearRows[cell] + 1;
    if (isStraight) plan.lane[wire] = meeting(plan, cell, wire);
    else aside.push(wire);
  }
  const rightEdge = assignLanes(plan, edges, aside);
  width[group] = Math.max(width[group], rightEdge - leftEdge + 2 * PADDING);
  const spine = (width[group] - rightEdge - leftEdge) / 2;
  plan.spine[group] = spine;

  bottoms[0] = group ? HEADING : 0;
  for (let at = 1; at < rows; at++) {
    tops[at] = bottoms[at - 1] + (at === 1 || at === rows - 1 ? PORT_GAP : ROW_GAP);
    bottoms[at] += tops[at];
  }
  height[group] = bottoms[rows - 1];
  for (const item of children) {
    plan.x[item] = spine + left[item];
    plan.y[item] = tops[row[item]];
  }
  return { spine, tops, bottoms };
}

/** A port lies straight above the middle of its first users, or straight below whatever carries its wire, but never
 * under the title. @param {Plan} plan @param {number} group @param {number[]} wires @param {number} titleEnd */
function placePorts(plan, group, wires, titleEnd) {
  const { row, left, from, firstPort } = plan;
  const spine = plan.spine[group];
  const entries = wires.filter((wire) => from[wire] >= firstPort);
  for (const wire of entries) {
    const first = plan.users.of(wire).filter((user) => row[user] === 1);
    left[from[wire]] = first.length ? meeting(plan, first[first.length >> 1], wire) : plan.lane[wire];
  }
  let next = titleEnd - spine;
  entries.sort((a, b) => left[from[a]] - left[from[b]]);
  entries.forEach((wire, index) => {
    const port = from[wire];
    left[port] = Math.max(next, left[port]);
    next = left[port] + (index < MOST_PORTS_MOVED ? LANE : 0);
    plan.width[group] = Math.max(plan.width[group], spine + left[port] + HEADING_END);
  });
  for (const wire of wires) {
    const port = firstPort + wire;
    if (plan.inputs.size(port)) left[port] = above(plan, wire, row[port]);
  }
}

/** From where a wire begins, down its lane. @param {Plan} plan @param {Frame} frame @param {number} wire @param {AddPiece} add */
function drawRun(plan, { spine, tops, bottoms }, wire, add) {
  const [cell, source] = [plan.from[wire], plan.source[wire]];
  const row = plan.row[cell];
  const x = spine + meeting(plan, cell, wire);
  const start = tops[row] + (cell < plan.firstPort ? plan.height[cell] : 0);
  if (start < bottoms[row]) add(x, start, x, bottoms[row], source, -1);
  if (plan.lastRow[wire] === row + 1) return;
  const laneX = spine + plan.lane[wire];
  add(x, bottoms[row], laneX, tops[row + 1], source, -1);
  // Cut at each user, so that the run up to one of them can be marked alone.
  const stops = plan.users.of(wire).map((user) => plan.row[user]);
  let reached = row + 1;
  for (const stop of stops.sort((a, b) => a - b)) {
    if (stop === reached) continue;
    add(laneX, reached === row + 1 ? tops[reached] : bottoms[reached - 1], laneX, bottoms[stop - 1], source, -1);
    reached = stop;
  }
}

/** The last piece of each wire into a cell. @param {Plan} plan @param {Frame} frame @param {number} cell @param {AddPiece} add */
function drawArrivals(plan, { spine, tops, bottoms }, cell, add) {
  const [row, wires, isBox] = [plan.row[cell], plan.inputs.of(cell), cell < plan.firstPort];
  let straight = 0;
  let step = 0;
  if (wires.length > 1) {
    wires.sort((a, b) => above(plan, a, row) - above(plan, b, row) || a - b);
    const middle = plan.left[cell] + plan.spine[cell] + 0.5;
    straight = Math.max(
      0,
      wires.findLastIndex((wire) => above(plan, wire, row) <= middle),
    );
    step = plan.open[cell] ? 0 : Math.min(16, plan.width[cell] / 2 / wires.length);
  }
  for (let index = 0; index < wires.length; index++) {
    const wire = wires[index];
    const end = spine + meeting(plan, cell, wire) + (index - straight) * step;
    add(spine + above(plan, wire, row), bottoms[row - 1], end, tops[row], plan.source[wire], isBox ? cell : BORDER);
  }
}

/** Sizes the group, and places its children and wires relative to its corner.
 * @param {Plan} plan @param {number} group @param {number} room for a band of branches @param {AddPiece} add */
export function arrange(plan, group, room, add) {
  const { row, lastRow, users, firstPort } = plan;
  const [children, wires] = [plan.children.of(group), plan.wires.of(group)];
  const exitRow = assignRows(plan, children, room);
  const exits = wires.map((wire) => firstPort + wire).filter((port) => plan.inputs.size(port));
  for (const port of exits) row[port] = exitRow;
  for (const wire of wires) lastRow[wire] = users.of(wire).reduce((last, user) => Math.max(last, row[user]), 0);
  const titleEnd = group ? plan.width[group] - HEADING_END : 0;
  const frame = frameOf(plan, group, children, wires, exitRow + 1);
  placePorts(plan, group, wires, titleEnd);
  for (const wire of wires) drawRun(plan, frame, wire, add);
  for (const cell of children) drawArrivals(plan, frame, cell, add);
  for (const cell of exits) drawArrivals(plan, frame, cell, add);
}
