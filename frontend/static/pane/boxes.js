// What each box says, and how large that makes it. The text is monospace, so nothing needs measuring.
import { bytes } from "../graph/figures.js";
import { argumentOf, clipped, counted, instructionName, opName, stateName, valueText } from "../graph/format.js";
import { isState } from "../graph/helpers.js";
import { keepEach } from "../graph/memo.js";
import { JUMP } from "../graph/targets.js";

/** @import { Node, Value } from "../../schema" */
/** @import { Folded } from "../graph/helpers.js" */
/** @import { Likeness } from "../graph/likeness.js" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Item, Tree } from "../graph/tree.js" */
/** @typedef {{ nodes: Node[], isState: boolean, text: string, x: number, y: number, width: number }} Chip */
/** @typedef {{ title: string, note: string, detail: string, chips: Chip[], width: number, height: number }} Box */

export const INSET = 10;
export const TITLE_LETTER = 7.3;
export const SMALL_LETTER = 6.4;
export const CHIP_HEIGHT = 16;
export const TOGGLE = 24;
const NARROWEST = 132;
const WIDEST_CHIP_ROW = 270;
const FEW_CHIPS = 4;
const BARE_HEIGHT = 40;

/** @param {Value} value */
function bytesOf({ dtype, shape }) {
  const bits = dtype === "bool" ? 8 : Math.max(8, Number(/\d+/.exec(dtype)?.[0]));
  return (shape ?? []).reduce((product, size) => product * Number(size), bits / 8);
}

/** @param {Stage} stage @param {Node} node */
function stateText({ stored, graph }, node) {
  const name =
    stateName(node)
      .replace(/\.original\d+$/, "")
      .split(".")
      .pop() ?? "";
  if (name.includes("lifted_tensor")) return "const";
  if (/^alloc(_\d+)?$/.test(name)) return "alloc";
  const size = stored.get(node.id) ?? (graph.program ? 0 : bytesOf(graph.values[node.values[0]] ?? { dtype: "" }));
  const shown = /^_frozen_param\d+$/.test(name) ? "weight" : clipped(name, 18);
  return size ? `${shown} ${bytes(size)}` : shown;
}

/** @param {Stage} stage @param {Folded} folded */
function chipText(stage, { help, nodes }) {
  const [{ inputs, values }] = nodes;
  if (help === "state") return stateText(stage, nodes[0]);
  if (help === "size") return clipped(stage.graph.values[values[0]]?.expression ?? "size", 14);
  if (help !== "dequantize") return help;
  const input = inputs.length ? stage.node(inputs[0]) : null;
  return input && isState(input) ? `dq ${stateText(stage, input)}` : "dequantize";
}

/** @param {Stage} stage @param {Folded[]} folded @param {number} room @returns {Chip[]} */
function flowChips(stage, folded, room) {
  let [x, y] = [INSET - 2, BARE_HEIGHT - 2];
  const widest = folded.length > FEW_CHIPS ? WIDEST_CHIP_ROW : room;
  return folded.map((chip) => {
    const text = chipText(stage, chip);
    const width = text.length * SMALL_LETTER + 8;
    if (x > INSET && x + width > widest) [x, y] = [INSET - 2, y + CHIP_HEIGHT + 3];
    x += width + 3;
    return { nodes: chip.nodes, isState: chip.help === "state", text, x: x - width - 3, y, width };
  });
}

/** @param {Stage} stage @param {Node | null} node */
function resultText({ graph }, node) {
  if (node?.target === JUMP) return `to ${argumentOf(node, "to")}`;
  const [first, ...others] = node?.values ?? [];
  return first === undefined ? "" : valueText(graph.values[first]) + (others.length ? ` +${others.length}` : "");
}

/** @param {Node} node */
const titleOf = (node) => (node.instruction === undefined ? opName(node) : instructionName(node));

/** @param {number} count @param {Likeness | undefined} likeness */
function contentsText(count, likeness) {
  if (!likeness) return counted(count, "node");
  return `${counted(count, "node")}, ${"like" in likeness ? `like ${clipped(likeness.like, 14)}` : "unlike the others"}`;
}

/** @param {Stage} stage @param {Item} item @param {Likeness | undefined} likeness @returns {Box} */
function boxOf(stage, { group, node, note: module, count, chips: folded }, likeness) {
  // A subgraph's inputs bear the names of the ops that feed them.
  const isPassedIn = !group && node?.op === "placeholder" && node.id.includes("/");
  const title = isPassedIn ? "input" : clipped(group?.label ?? (node ? titleOf(node) : ""), 30);
  const note = clipped(group ? group.type : isPassedIn ? node.name : module, group ? 26 : 18);
  const detail = group ? contentsText(count, likeness) : clipped(resultText(stage, node), 34);
  const heading = title.length * TITLE_LETTER + (note ? note.length * SMALL_LETTER + 10 : 0) + (group ? TOGGLE : 0);
  const chips = flowChips(stage, folded, Math.max(NARROWEST, heading, detail.length * SMALL_LETTER) + 2 * INSET);
  const chipsEnd = chips.reduce((end, chip) => Math.max(end, chip.x + chip.width - INSET), 0);
  const width = Math.max(NARROWEST, Math.ceil(Math.max(heading, detail.length * SMALL_LETTER, chipsEnd)) + 2 * INSET);
  const height = chips.length ? chips[chips.length - 1].y + CHIP_HEIGHT + 6 : BARE_HEIGHT + (group ? 4 : 0);
  return { title, note, detail, chips, width, height };
}

/** The sizes of a tree's boxes. Each is worked out when it is first shown: most stay inside closed modules.
 * @type {(tree: Tree) => { boxes: Box[], parent: Int32Array, width: Float64Array, height: Float64Array }} */
const sizesOf = keepEach(({ items }) => ({
  boxes: new Array(items.length),
  parent: new Int32Array(items.map(({ parent }) => parent)),
  width: new Float64Array(items.length),
  height: new Float64Array(items.length),
}));

/** @param {Stage} stage @param {Tree} tree @param {Uint8Array} [open] Without it, every box is measured. */
export function measure(stage, tree, open) {
  const { items, likeness } = tree;
  const sizes = sizesOf(tree);
  for (let at = 0; at < items.length; at = !open || open[at] ? at + 1 : items[at].end) {
    sizes.boxes[at] ??= boxOf(stage, items[at], likeness.get(at));
    sizes.width[at] = sizes.boxes[at].width;
    sizes.height[at] = sizes.boxes[at].height;
  }
  return sizes;
}
