// After an in-place write, torch.export gives later readers the op's result, but only those that read the very tensor.
import { opName } from "./format.js";
import { GETITEM } from "./targets.js";

/** @import { Node } from "../../schema" */
/** @import { Stage } from "./stage.js" */

const IN_PLACE = /^aten\.\w+[^_]_\./;
const MAY_GIVE_VIEWS = new Set(
  `alias as_strided chunk contiguous detach diagonal expand expand_as flatten moveaxis movedim mT narrow numpy_T permute
  reshape reshape_as select slice split split_with_sizes squeeze swapaxes swapdims t tensor_split transpose unbind
  unflatten unfold unsqueeze view view_as`.split(/\s+/),
);

/** @param {Stage} stage @param {string | undefined} id @returns {boolean} */
function mayBeView(stage, id) {
  const node = stage.byId.get(id ?? "");
  if (node?.target === GETITEM) return mayBeView(stage, node.inputs[0]);
  return node?.op === "call_function" && MAY_GIVE_VIEWS.has(opName(node));
}

/** Whether an op may change a tensor whose later readers have no wire from it, as `x[0] = 1` does.
 * @param {Stage} stage @param {Node} node */
export const writesThroughView = (stage, { target, inputs }) => IN_PLACE.test(target) && mayBeView(stage, inputs[0]);
