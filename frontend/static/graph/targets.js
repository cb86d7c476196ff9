// The targets that mean something to the page, spelled as in fromnode_graphs/targets.py.

/** @import { Node } from "../../schema" */

export const DELEGATE = "higher_order.executorch_call_delegate";
export const GETITEM = "operator.getitem";
export const JUMP = "runtime.jump_if_false";
export const MEMORY_ALLOC = "memory.alloc";
export const MEMORY_VIEW = "memory.view";

/** Whether the node only allocates, views or frees memory. @param {Node} node */
export const isBookkeeping = ({ target }) => [MEMORY_ALLOC, MEMORY_VIEW, "memory.free"].includes(target);

/** Whether it is an instruction that calls a kernel. @param {Node} node */
export const isKernel = ({ instruction, target }) => instruction !== undefined && target.includes("::");

/** Whether it lies inside a delegate's blob. @param {Node} node */
export const isInBlob = ({ instruction, target }) => instruction === undefined && target.includes("::");

/** A view stands for an op of the model; the other bookkeeping stands for none. @param {Node} node */
export const isOp = (node) => node.op.startsWith("call_") && (node.target === MEMORY_VIEW || !isBookkeeping(node));
