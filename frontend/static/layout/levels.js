// Cuts the dataflow at the borders of open groups, so that each group is a small graph with ports.
import { Lists } from "./lists.js";

/** @import { LayoutInput } from "./layout.js" */

/** Stands for the group's own border at either end of a wire. */
export const BORDER = -1;

/**
 * A wire is one value inside one group. It runs between cells, which are the items and, numbered after them, one port
 * for each wire: a wire can enter its group or leave it, but not both.
 * @typedef {object} Levels
 * @property {number[]} groups The open ones, outer groups first.
 * @property {Lists} children The items of each group.
 * @property {Lists} wires The wires of each group.
 * @property {number[]} source For each wire, the item that makes its value.
 * @property {number[]} from For each wire, the cell where it begins.
 * @property {Lists} users The cells that each wire leads to.
 * @property {Lists} inputs The wires into each cell.
 * @property {Lists} outputs The wires out of each cell.
 * @property {number} firstPort
 * @property {(group: number, source: number) => number} portOf The cell where a value crosses a group's border.
 */

/** @param {LayoutInput} input */
export function visibleItems({ parent, open, hidden }) {
  const shown = new Int32Array(parent.length);
  for (let item = 1; item < parent.length; item++) {
    const around = parent[item];
    if (hidden[item]) shown[item] = -1;
    else shown[item] = shown[around] === around && open[around] ? item : shown[around];
  }
  return shown;
}

/** Tells `connect` of each edge's part in each group that it runs through.
 * @param {LayoutInput} input @param {Int32Array} shown
 * @param {(group: number, source: number, from: number, to: number) => void} connect */
function cutEdges({ parent, open, edges }, shown, connect) {
  const depth = new Int32Array(parent.length);
  for (let item = 1; item < parent.length; item++) depth[item] = depth[parent[item]] + 1;
  for (let index = 0; index < edges.length; index += 2) {
    const source = shown[edges[index]];
    let from = source;
    let to = shown[edges[index + 1]];
    if (from < 0 || to <= from || open[from] || open[to]) continue;
    while (parent[from] !== parent[to]) {
      if (depth[from] >= depth[to]) {
        connect(parent[from], source, from, BORDER);
        from = parent[from];
      } else {
        connect(parent[to], source, BORDER, to);
        to = parent[to];
      }
    }
    connect(parent[from], source, from, to);
  }
}

/** @param {LayoutInput} input @param {Int32Array} shown @returns {Levels} */
export function splitIntoLevels(input, shown) {
  const { parent, open } = input;
  const count = parent.length;
  // Most values stay in the group that makes them, so only the others need a map.
  const atHome = new Int32Array(count).fill(-1);
  /** @type {Map<number, number>} */
  const abroad = new Map();
  /** @param {number} group @param {number} source */
  const wireIn = (group, source) =>
    group === parent[source] ? atHome[source] : (abroad.get(group * count + source) ?? -1);
  /** @type {number[][]} By wire, and the last two by use. */
  const [owner, sources, begins, lastUser, leaves, used, users] = [[], [], [], [], [], [], []];

  cutEdges(input, shown, (group, source, from, to) => {
    let wire = wireIn(group, source);
    if (wire < 0) {
      wire = owner.push(group) - 1;
      sources.push(source);
      begins.push(from === BORDER ? count + wire : from);
      lastUser.push(0);
      leaves.push(0);
      if (group === parent[source]) atHome[source] = wire;
      else abroad.set(group * count + source, wire);
    }
    // Edges come in the order of their users, so only the border can repeat out of turn.
    if (to === BORDER ? leaves[wire] : lastUser[wire] === to) return;
    if (to === BORDER) leaves[wire] = 1;
    else lastUser[wire] = to;
    used.push(wire);
    users.push(to === BORDER ? count + wire : to);
  });

  const groups = [];
  for (let item = 0; item < count; item++) if (open[item] && shown[item] === item) groups.push(item);
  const cells = count + owner.length;
  return {
    groups,
    children: new Lists(
      count,
      parent.map((around, item) => (shown[item] === item ? around : -1)),
    ),
    wires: new Lists(count, owner),
    source: sources,
    from: begins,
    users: new Lists(owner.length, used, users),
    inputs: new Lists(cells, users, used),
    outputs: new Lists(cells, begins),
    firstPort: count,
    portOf: (group, source) => count + wireIn(group, source),
  };
}
