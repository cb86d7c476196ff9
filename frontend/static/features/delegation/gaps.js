// Which ops keep two partitions apart. The rule is that of the partition_break finding.
import { DELEGATE, GETITEM, isBookkeeping } from "../../graph/targets.js";

/** @import { Node } from "../../../schema" */

const NO_WORK = [GETITEM, "executorch_prim::", "runtime.", "operator.", "aten::sym_", "aten.sym_"];

/** @param {Node} node */
const takenBy = ({ inputs, bound }) => [...inputs, ...(bound ?? [])];

/** An op that takes from one partition and feeds another stands in the gap where it runs. Any other could as well run
 * before or after them all. @param {Node[]} ops those outside the partitions, and the delegate calls
 * @returns {Map<Node, number>} the number of each one's gap */
export function gapsOf(ops) {
  const [after, before] = [new Set(), new Set()];
  for (const op of ops) if (op.target === DELEGATE || takenBy(op).some((id) => after.has(id))) after.add(op.id);
  for (const op of ops.toReversed()) {
    if (op.target === DELEGATE || before.has(op.id)) for (const id of takenBy(op)) before.add(id);
  }
  const gaps = new Map();
  let passed = 0;
  for (const op of ops) {
    const works = !isBookkeeping(op) && !NO_WORK.some((start) => op.target.startsWith(start));
    if (op.target === DELEGATE) passed++;
    else if (works && after.has(op.id) && before.has(op.id)) gaps.set(op, passed);
  }
  return gaps;
}
