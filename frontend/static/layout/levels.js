// Cuts the dataflow at the borders of open groups, so that each group is a small graph with ports.
/** @import { LayoutInput } from "./layout.js" */

/** Stands for the group's own border at either end of a net. */
export const BORDER = -1;

/**
 * One value inside one group: where it comes from, and everything there that takes it.
 * @typedef {{ source: number, from: number, to: number[], leaves: boolean }} Net
 */

/**
 * @typedef {object} Level
 * @property {number} group
 * @property {number[]} children
 * @property {Map<number, Net>} nets By source item.
 * @property {Map<number, number>} ports Where each source's wire crosses the border, from the group's left.
 * @property {number[]} pieces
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

/** @param {LayoutInput} input @param {Int32Array} shown @returns {Map<number, Level>} outer groups first */
export function splitIntoLevels({ parent, open, edges }, shown) {
  /** @type {Map<number, Level>} */
  const levels = new Map();
  const depth = new Int32Array(parent.length);
  for (let item = 0; item < parent.length; item++) {
    if (shown[item] !== item) continue;
    if (open[item]) levels.set(item, { group: item, children: [], nets: new Map(), ports: new Map(), pieces: [] });
    if (item === 0) continue;
    depth[item] = depth[parent[item]] + 1;
    levels.get(parent[item])?.children.push(item);
  }

  /** @param {number} group @param {number} source @param {number} from @param {number} to */
  function connect(group, source, from, to) {
    const { nets } = /** @type {Level} */ (levels.get(group));
    const net = nets.get(source);
    // Edges come in the order of their users, so only the border can repeat out of turn.
    if (!net) nets.set(source, { source, from, to: [to], leaves: to === BORDER });
    else if (to === BORDER ? !net.leaves : net.to.at(-1) !== to) {
      net.to.push(to);
      net.leaves ||= to === BORDER;
    }
  }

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
  return levels;
}
