// What each box says, and how large that makes it. The text is monospace, so nothing needs measuring.
import { bytes } from "../graph/figures.js";
import { argumentOf, clipped, counted, instructionName, opName, stateName, valueText } from "../graph/format.js";
import { JUMP } from "../graph/targets.js";

/** @import { Node } from "../../schema" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Item, Tree } from "../graph/tree.js" */
/** @typedef {{ node: Node, text: string, x: number, y: number, width: number }} Chip */
/** @typedef {{ title: string, note: string, detail: string, chips: Chip[], width: number, height: number }} Box */

export const INSET = 10;
export const TITLE_LETTER = 7.3;
export const SMALL_LETTER = 6.4;
export const CHIP_HEIGHT = 16;
export const TOGGLE = 24;
const NARROWEST = 132;
const WIDEST_CHIP_ROW = 270;
const BARE_HEIGHT = 40;

/** @param {Node} node */
function chipText(node) {
  const name = stateName(node).split(".").pop() ?? "";
  return name.includes("lifted_tensor") ? "const" : /^alloc(_\d+)?$/.test(name) ? "alloc" : clipped(name, 18);
}

/** @param {Stage} stage @param {Node[]} nodes @returns {Chip[]} */
function flowChips({ stored }, nodes) {
  let [x, y] = [INSET - 2, BARE_HEIGHT - 2];
  return nodes.map((node) => {
    const size = stored.get(node.id);
    const text = size === undefined ? chipText(node) : `${chipText(node)} ${bytes(size)}`;
    const width = text.length * SMALL_LETTER + 8;
    if (x + width > WIDEST_CHIP_ROW) [x, y] = [INSET - 2, y + CHIP_HEIGHT + 3];
    x += width + 3;
    return { node, text, x: x - width - 3, y, width };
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

/** @param {Stage} stage @param {Item} item @returns {Box} */
function boxOf(stage, { group, node, note: module, count, chips: states }) {
  const title = clipped(group?.label ?? (node ? titleOf(node) : ""), 30);
  const note = clipped(group ? group.type : module, group ? 26 : 18);
  const detail = group ? counted(count, "node") : clipped(resultText(stage, node), 34);
  const chips = flowChips(stage, states);
  const heading = title.length * TITLE_LETTER + (note ? note.length * SMALL_LETTER + 10 : 0) + (group ? TOGGLE : 0);
  const chipsEnd = chips.reduce((end, chip) => Math.max(end, chip.x + chip.width - INSET), 0);
  const width = Math.max(NARROWEST, Math.ceil(Math.max(heading, detail.length * SMALL_LETTER, chipsEnd)) + 2 * INSET);
  const height = chips.length ? chips[chips.length - 1].y + CHIP_HEIGHT + 6 : BARE_HEIGHT + (group ? 4 : 0);
  return { title, note, detail, chips, width, height };
}

/** @param {Stage} stage @param {Tree} tree */
export function measure(stage, { items }) {
  const boxes = items.map((item) => boxOf(stage, item));
  return {
    boxes,
    parent: Int32Array.from(items.map(({ parent }) => parent)),
    width: Float64Array.from(boxes.map(({ width }) => width)),
    height: Float64Array.from(boxes.map(({ height }) => height)),
  };
}
