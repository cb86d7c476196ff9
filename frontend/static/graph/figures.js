// Numbers on nodes: how they are written, and how they follow the links to another stage.
import { isOp } from "./stage.js";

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
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, count)) / 10));
  return `${(count / 1024 ** power).toLocaleString("en-US", { maximumFractionDigits: 1 })} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** One column of a table on any stage. A node's value is shared evenly among its counterparts, so totals hold.
 * @param {Ancestry} ancestry @param {Numbers} table @param {number} column @param {Stage} stage
 * @returns {Map<string, number>} */
export function spread(ancestry, table, column, stage) {
  const home = ancestry.stages.get(table.stage);
  const values = new Map();
  const across = home ? ancestry.crossing(home, stage) : () => [];
  for (const { node, values: row } of table.rows) {
    const value = row[column];
    const all = across(node);
    const ops = all.filter((id) => isOp(stage.node(id)) && stage.node(id).target !== "operator.getitem");
    const sharing = ops.length ? ops : all;
    if (value !== null) for (const id of sharing) values.set(id, (values.get(id) ?? 0) + value / sharing.length);
  }
  return values;
}
