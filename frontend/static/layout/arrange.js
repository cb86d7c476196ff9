// One open group, in phases: cells, rows, lanes, ports, then the pieces of its wires.
import { assignLanes, LANE } from "./lanes.js";
import { BORDER } from "./levels.js";
import { assignRows } from "./rows.js";

/** @import { Level } from "./levels.js" */
/** @import { Cell, Wire } from "./rows.js" */
/** @typedef {Record<"x" | "y" | "width" | "height" | "spine", Float64Array>} Boxes */

export const HEADING = 24;
const PADDING = 10;
const ROW_GAP = 22;
const PORT_GAP = 12;
// The end of a heading, where its toggle is.
export const HEADING_END = 28;
const MOST_PORTS_MOVED = 12;

/** @param {Level} level @param {Boxes} box */
function cellsOf(level, box) {
  /** @param {number} item @returns {Cell} */
  function newCell(item) {
    const [width, height, spine] = item === BORDER ? [0, 0, 0] : [box.width[item], box.height[item], box.spine[item]];
    return { item, width, height, spine, inputs: [], outputs: [], row: 0, left: 0, clearRows: 0 };
  }
  const boxes = new Map(level.children.map((item) => [item, newCell(item)]));
  /** @type {Cell[][]} */
  const [entries, exits] = [[], []];
  /** @param {number} item @param {Cell[]} ports */
  const cell = (item, ports) => boxes.get(item) ?? ports[ports.push(newCell(BORDER)) - 1];
  const wires = [...level.nets.values()].map((net) => {
    const to = net.to.map((item) => cell(item, exits));
    const wire = { source: net.source, from: cell(net.from, entries), to, lastRow: 0, lane: 0 };
    wire.from.outputs.push(wire);
    for (const user of to) user.inputs.push(wire);
    return wire;
  });
  const rows = [entries, ...assignRows([...boxes.values()]), exits];
  rows.forEach((cells, row) => {
    for (const member of cells) member.row = row;
  });
  for (const wire of wires) wire.lastRow = wire.to.reduce((last, user) => Math.max(last, user.row), 0);
  return { rows, wires };
}

/** Sizes the group, and places its children and wires relative to its corner.
 * @param {Level} level @param {Map<number, Level>} levels @param {Boxes} box */
export function arrange(level, levels, box) {
  const { group, pieces } = level;
  const { rows, wires } = cellsOf(level, box);
  /** The end of a short branch runs straight down its own column. @param {Wire} wire */
  const isStraight = ({ from, lastRow }) => from.clearRows > 0 && lastRow <= from.row + from.clearRows + 1;
  const aside = wires.filter((wire) => !isStraight(wire));
  const right = assignLanes(rows, aside);
  const titleEnd = group ? box.width[group] - HEADING_END : 0;
  const left = rows.reduce((least, cells) => Math.min(least, cells[0]?.left ?? 0), 0);
  box.width[group] = Math.max(box.width[group], right - left + 2 * PADDING);
  const spine = (box.width[group] - right - left) / 2;
  box.spine[group] = spine;

  /** @type {number[][]} */
  const [tops, bottoms] = [[], []];
  rows.forEach((cells, row) => {
    tops[row] = row ? bottoms[row - 1] + (row === 1 || row === rows.length - 1 ? PORT_GAP : ROW_GAP) : 0;
    bottoms[row] = tops[row] + cells.reduce((most, cell) => Math.max(most, cell.height), row || !group ? 0 : HEADING);
    for (const { item, left: x } of cells) if (item !== BORDER) [box.x[item], box.y[item]] = [spine + x, tops[row]];
  });
  box.height[group] = bottoms[rows.length - 1];

  /** Where a wire meets a cell: at its port if it is an open group. @param {Cell} cell @param {Wire} wire */
  const meeting = (cell, wire) => spine + cell.left + (levels.get(cell.item)?.ports.get(wire.source) ?? cell.spine);
  /** @param {Wire} wire @param {number} row */
  const xAbove = (wire, row) => (wire.from.row === row - 1 ? meeting(wire.from, wire) : spine + wire.lane);

  for (const wire of wires.filter(isStraight)) wire.lane = meeting(wire.from, wire) - spine;

  // A port lies straight above the middle of its first users, or straight below whatever carries its wire, but never under the title.
  for (const port of rows[0]) {
    const [wire] = port.outputs;
    const first = wire.to.filter(({ row }) => row === 1);
    const user = first.at(Math.floor(first.length / 2));
    port.left = user ? meeting(user, wire) - spine : wire.lane;
  }
  let next = titleEnd - spine;
  for (const [index, port] of rows[0].toSorted((a, b) => a.left - b.left).entries()) {
    port.left = Math.max(next, port.left);
    next = port.left + (index < MOST_PORTS_MOVED ? LANE : 0);
    level.ports.set(port.outputs[0].source, spine + port.left);
    box.width[group] = Math.max(box.width[group], spine + port.left + HEADING_END);
  }
  for (const port of rows[rows.length - 1]) {
    port.left = xAbove(port.inputs[0], port.row) - spine;
    level.ports.set(port.inputs[0].source, spine + port.left);
  }

  for (const wire of wires) {
    const { from, source, lastRow } = wire;
    const [x, start, laneX] = [meeting(from, wire), tops[from.row] + from.height, spine + wire.lane];
    if (start < bottoms[from.row]) pieces.push(x, start, x, bottoms[from.row], source, -1);
    if (lastRow === from.row + 1) continue;
    let y = tops[from.row + 1];
    pieces.push(x, bottoms[from.row], laneX, y, source, -1);
    // Cut at each user, so that the run up to one of them can be marked alone.
    for (const row of [...new Set(wire.to.map((user) => user.row))].sort((a, b) => a - b)) {
      if (row === from.row + 1) continue;
      pieces.push(laneX, y, laneX, bottoms[row - 1], source, -1);
      y = bottoms[row - 1];
    }
  }
  for (const cell of rows.flat()) {
    const { row, inputs } = cell;
    if (inputs.length === 1) {
      const [wire] = inputs;
      pieces.push(xAbove(wire, row), bottoms[row - 1], meeting(cell, wire), tops[row], wire.source, cell.item);
      continue;
    }
    const arriving = inputs.map((wire) => ({ wire, x: xAbove(wire, row) })).sort((a, b) => a.x - b.x);
    const straight = Math.max(
      0,
      arriving.findLastIndex(({ x }) => x <= spine + cell.left + cell.spine + 0.5),
    );
    const step = levels.has(cell.item) ? 0 : Math.min(16, cell.width / 2 / inputs.length);
    arriving.forEach(({ wire, x }, index) => {
      const end = meeting(cell, wire) + (index - straight) * step;
      pieces.push(x, bottoms[row - 1], end, tops[row], wire.source, cell.item);
    });
  }
}
