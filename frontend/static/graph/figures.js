// Numbers on nodes: how they are written, and how they follow the links to another stage.
import { grouped } from "./format.js";
import { DELEGATE, GETITEM, isOp } from "./targets.js";

/** @import { Numbers } from "../../schema" */
/** @import { Ancestry } from "./ancestry.js" */
/** @import { Stage } from "./stage.js" */

/** @param {number} value */
export function figure(value) {
  const size = Math.abs(value);
  if (size && (size < 0.001 || size >= 1e7)) return value.toExponential(1);
  return value.toLocaleString("en-US", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

/** @param {number} count */
export function bytes(count) {
  const power = [0, 1, 2].find((it) => Math.round((10 * count) / 1024 ** it) < 10240) ?? 3;
  return `${grouped(Math.round((10 * count) / 1024 ** power) / 10)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} value */
export const milliseconds = (value) => `${figure(Number(value.toPrecision(3)))} ms`;

/** 999 stands for equal outputs, and its negative for NaN or Inf. @param {number} value */
export const decibels = (value) => (value >= 999 ? "exact" : value <= -999 ? "NaN" : `${value.toFixed(1)} dB`);

/** The nodes among which a figure is shared: the ops that do the work, or else whatever there is.
 * @param {Stage} stage @param {string[]} ids */
function sharers(stage, ids) {
  const nodes = ids.map((id) => stage.node(id));
  const ops = nodes.filter((node) => isOp(node) && node.target !== GETITEM && node.target !== DELEGATE);
  return ops.length ? ops : nodes;
}

/** One column of a table on any stage. A node's value is shared evenly among its counterparts, so totals hold.
 * @param {Ancestry} ancestry @param {Numbers} table @param {number} column @param {Stage} stage
 * @returns {Map<string, number>} */
export function spread(ancestry, table, column, stage) {
  const home = ancestry.stages.get(table.stage);
  const values = new Map();
  if (!home) return values;
  const across = ancestry.crossing(home, stage);
  for (const { node, values: row } of table.rows) {
    const [value, own] = [row[column], home.byId.get(node)];
    if (value === null || !own) continue;
    const sharing = sharers(stage, [...new Set([...across(node), ...ancestry.inlinedAs(home, own, stage)])]);
    for (const { id } of sharing) values.set(id, (values.get(id) ?? 0) + value / sharing.length);
  }
  return values;
}
