// A stage as a tree of boxes. A group is one unbroken run of a module's nodes, so wires between groups run forward.
import { Helpers, isState } from "./helpers.js";
import { compareLayers } from "./likeness.js";
import { keepEach } from "./memo.js";
import { append, prefixOf } from "./stage.js";
import { DELEGATE } from "./targets.js";

/** @import { Node } from "../../schema" */
/** @import { Folded } from "./helpers.js" */
/** @import { Likeness } from "./likeness.js" */
/** @import { Stage } from "./stage.js" */

/** `key` names a group in a view link. A module has the same key in every stage. Only modules and
 * subgraphs have a `type`.
 * @typedef {{ key: string, label: string, type: string, node?: Node }} Group */

/**
 * @typedef {object} Item
 * @property {number} parent
 * @property {number} depth
 * @property {number} end The first item after its contents.
 * @property {number} count How many boxes it holds when everything is open.
 * @property {Group | null} group
 * @property {Node | null} node For a group, the `get_attr` node of the subgraph that it shows.
 * @property {string} note The module that a lone op stands for.
 * @property {Folded[]} chips The weights and helpers that serve it.
 */

/** @typedef {{ items: Item[], itemOf: Map<string, number>, edges: Int32Array, alone: Uint8Array, likeness: Map<number, Likeness> }} Tree */
/** @typedef {{ group: Group | null, node: Node | null, children: Branch[], count: number }} Branch */

const LONG_RUN = 6;

/** @type {Group} */
const UNUSED = { key: "(unused)", label: "unused weights", type: "" };

/** A .pte's delegate call is drawn as the last box of its blob, which bears its name. @param {Node} node */
const callsBlob = ({ instruction, target }) => instruction !== undefined && target === DELEGATE;

/** @param {Stage} stage @returns {(node: Node) => Group[]} the groups around a node, outermost first */
function groupPaths(stage) {
  /** @type {Group[][]} */
  const modules = [];
  for (const { path, type, parent } of stage.graph.modules) {
    const outer = parent === undefined ? [] : modules[parent];
    const around = `${outer.at(-1)?.key}.`;
    const label = path.startsWith(around) ? path.slice(around.length) : path;
    modules.push(path ? [...outer, { key: path, label, type: type.split(".").pop() ?? "" }] : outer);
  }
  /** @type {Map<string, Group[]>} */
  const bodies = new Map();
  const calls = new Map(stage.nodes.filter(callsBlob).map(({ id, inputs }) => [inputs[0], stage.label(id)]));
  /** @param {Node} node @returns {Group[]} */
  function pathOf(node) {
    const own = node.scope === undefined ? [] : modules[node.scope];
    const prefix = callsBlob(node) ? `${node.inputs[0]}/` : prefixOf(node.id);
    const holder = stage.bodies.get(prefix);
    if (!holder) return own;
    const call = calls.get(holder.id);
    const outer = bodies.get(prefix) ?? [
      ...pathOf(holder),
      { key: `${stage.id}:${prefix}`, label: call ?? holder.target, type: call ? "blob" : "subgraph", node: holder },
    ];
    bodies.set(prefix, outer);
    return [...outer, ...own.filter(({ key }) => !outer.some((group) => group.key === key))];
  }
  return pathOf;
}

/** @param {Group[]} a @param {Group[]} b */
function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length].key === b[length]?.key) length++;
  return length;
}

/** @param {Stage} stage @param {Helpers} helpers @returns {Branch} */
function branches(stage, helpers) {
  const pathOf = groupPaths(stage);
  const holders = new Set(stage.bodies.values());
  const unused = stage.nodes.filter((node) => isState(node) && !stage.users.has(node.id));
  const drawn = stage.nodes.filter((node) => !helpers.has(node.id) && !holders.has(node));
  const paths = drawn.map(pathOf);
  // An op with no module, such as a runtime assert, would otherwise cut its neighbours' module in two.
  const placed = drawn.map(
    (node) => node.scope !== undefined || node.op !== "call_function" || node.id.includes("/") || callsBlob(node),
  );
  for (let index = drawn.length - 1, after = /** @type {Group[]} */ ([]); index >= 0; index--) {
    if (placed[index]) after = paths[index];
    else paths[index] = after;
  }
  drawn.forEach((_, index) => {
    if (!placed[index]) paths[index] = paths[index].slice(0, sharedLength(paths[index], paths[index - 1] ?? []));
  });

  /** @type {Branch[]} */
  const stack = [{ group: { key: "", label: "", type: "" }, node: null, children: [], count: 0 }];
  /** @type {Group[]} */
  let current = [];
  /** @param {Node} node @param {Group[]} path */
  function place(node, path) {
    stack.length = sharedLength(current, path) + 1;
    for (const group of path.slice(stack.length - 1)) {
      const branch = { group, node: group.node ?? null, children: [], count: 0 };
      stack[stack.length - 1].children.push(branch);
      stack.push(branch);
    }
    stack[stack.length - 1].children.push({ group: null, node, children: [], count: 1 });
    for (const branch of stack) branch.count++;
    current = path;
  }
  for (const [index, node] of drawn.entries()) place(node, paths[index]);
  for (const node of unused) place(node, [UNUSED]);
  return stack[0];
}

/** Among a module's large submodules, bundles each long run of its own ops, which would push them off the screen.
 * @param {Branch} branch @returns {Branch[]} */
function withLooseOpsBundled({ group, children }) {
  if (children.filter(({ count }) => count > LONG_RUN).length < 3) return children;
  /** @type {Branch[][]} */
  const runs = [[]];
  for (const child of children) {
    // Instructions stay in sight: a .pte alone has no modules, and they are all that it shows.
    const isLoose = child.node?.op === "call_function" && child.node.instruction === undefined;
    if (child.count === 1 && !child.group && isLoose) runs[runs.length - 1].push(child);
    else runs.push([child], []);
  }
  let bundles = 0;
  return runs.flatMap((run) => {
    if (run.length <= LONG_RUN) return run;
    const bundle = { key: `${group?.key}(ops${bundles++})`, label: "other ops", type: "" };
    return { group: bundle, node: null, children: run, count: run.length };
  });
}

/** @param {Stage} stage @returns {Tree} */
export function buildTree(stage) {
  /** @type {Item[]} */
  const items = [];
  /** @type {Map<string, number>} */
  const itemOf = new Map();
  const helpers = new Helpers(stage);
  /** @param {Branch} branch @param {number} parent @param {string[]} notes */
  function add(branch, parent, notes) {
    const { group, node, children, count } = branch;
    if (parent >= 0 && group && !node && count === 1) {
      add(children[0], parent, [...notes, group.label]);
      return;
    }
    const index = items.length;
    const chips = node && !group ? helpers.chipsOf(node) : [];
    const depth = parent < 0 ? 0 : items[parent].depth + 1;
    items.push({ parent, depth, end: 0, count, group, node, note: notes.join("."), chips });
    for (const member of node ? [node, ...chips.flatMap(({ nodes }) => nodes)] : [])
      if (!itemOf.has(member.id)) itemOf.set(member.id, index);
    for (const child of withLooseOpsBundled(branch)) add(child, index, []);
    items[index].end = items.length;
  }
  add(branches(stage, helpers), -1, []);

  /** @type {number[]} */
  const edges = [];
  items.forEach(({ node, group }, to) => {
    for (const { id, role, bound } of node && !group ? helpers.sourcesOf(node) : []) {
      // A subgraph's result leaves from its output node, not from its frame.
      const from = itemOf.get(role === "body" ? (bound?.[0] ?? id) : id);
      if (from !== undefined) edges.push(from, to);
    }
  });
  const alone = new Uint8Array(items.length);
  items.forEach(({ node }, index) => {
    if (node && stage.readers.has(node.id)) for (let at = index; at > 0; at = items[at].parent) alone[at] = 1;
  });
  return { items, itemOf, edges: Int32Array.from(edges), alone, likeness: compareLayers(stage, items) };
}

/** A stage's tree, built once. */
export const treeOf = keepEach(buildTree);

/** @param {Tree} tree @param {number} index @returns {string[]} the ids of the nodes in an item */
export function nodesIn({ items }, index) {
  const inside = items.slice(index, items[index].end);
  return inside
    .flatMap(({ node, chips }) => (node ? [node, ...chips.flatMap(({ nodes }) => nodes)] : []))
    .map(({ id }) => id);
}

/** @param {Tree} tree @param {number} index @returns {number[]} the groups around an item, outermost first */
export function groupsAround({ items }, index) {
  const around = [];
  for (let at = items[index].parent; at > 0; at = items[at].parent) around.push(at);
  return around.reverse();
}

/** A module of a few ops says less closed than open. @param {Tree} tree @param {number} index */
export function isSmall({ items }, index) {
  const { count, end, group } = items[index];
  return count < LONG_RUN && end - index - 1 === count && Boolean(group?.type);
}

/** Whether each group is open on the first screen: whole levels are, while a few dozen boxes show.
 * @param {Tree} tree @returns {Map<string | undefined, boolean>} */
export function firstOpen(tree) {
  const { items } = tree;
  const MOST_BOXES = 48;
  const FEWEST_GROUPS = 3;
  /** @type {Map<number, number[]>} */
  const children = new Map();
  for (const [index, { parent }] of items.entries()) append(children, parent, index);
  const open = new Map(items.map(({ group }, index) => [group?.key, isSmall(tree, index)]));
  let closed = [0];
  let boxes = 1;
  while (closed.length) {
    const inside = closed.flatMap((index) => children.get(index) ?? []);
    boxes += inside.length - closed.length;
    // A wrapper around nearly everything is opened whatever it holds.
    if (boxes > MOST_BOXES && closed.length >= FEWEST_GROUPS) {
      const wrapper = closed.find((index) => items[index].count > 0.8 * items[0].count);
      if (wrapper === undefined) break;
      closed = [wrapper];
      continue;
    }
    for (const index of closed) open.set(items[index].group?.key, true);
    closed = inside.filter((index) => items[index].group?.type);
  }
  return open;
}
