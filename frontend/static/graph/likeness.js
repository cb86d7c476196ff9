// Which of a row of layers have the same ops and shapes, and which one has not.
import { append } from "./stage.js";

/** @import { Stage } from "./stage.js" */
/** @import { Item } from "./tree.js" */
/** `like` is the label of the first layer that is the same. @typedef {{ like: string } | { odd: true }} Likeness */

const FEWEST_LAYERS = 3;

/** @param {Stage} stage @param {Item[]} inside */
function outline(stage, inside) {
  const facts = inside.map(({ node, group, chips }) => {
    if (!node || group) return "";
    const taken = chips.flatMap(({ help, nodes }) =>
      help === "size" || help === "quantize" ? [] : stage.typeText(nodes[0]),
    );
    return `${node.op === "call_function" ? node.target : node.op} ${stage.typeText(node)} ${taken}`;
  });
  return facts.join("\n");
}

/** @param {Stage} stage @param {Item[]} items @returns {Map<number, Likeness>} by item */
export function compareLayers(stage, items) {
  /** @type {Map<string, number[]>} */
  const families = new Map();
  for (const [index, { group, parent }] of items.entries()) {
    if (group?.type && !group.node && /\d$/.test(group.key)) {
      append(families, `${parent} ${group.type} ${group.key.replace(/\d+$/, "")}`, index);
    }
  }
  /** @type {Map<number, Likeness>} */
  const found = new Map();
  for (const layers of families.values()) {
    // A layer that is drawn in several pieces cannot be compared piece by piece.
    if (layers.length < FEWEST_LAYERS || new Set(layers.map((at) => items[at].group?.key)).size < layers.length)
      continue;
    /** @type {Map<string, number[]>} */
    const kinds = new Map();
    for (const at of layers) append(kinds, outline(stage, items.slice(at, items[at].end)), at);
    const hasUsualKind = [...kinds.values()].some((alike) => 2 * alike.length > layers.length);
    for (const [first, ...others] of kinds.values()) {
      for (const at of others) found.set(at, { like: items[first].group?.label ?? "" });
      if (hasUsualKind && !others.length) found.set(first, { odd: true });
    }
  }
  return found;
}
