// What a selection means in each pane: the picked nodes, their counterparts, and the dataflow around both.

import { downstream, upstream } from "../graph/ancestry.js";
import { meantBy } from "../graph/format.js";
import { append } from "../graph/stage.js";
import { DELEGATE, GETITEM } from "../graph/targets.js";
import { nodesIn, treeOf } from "../graph/tree.js";
import { splitPlace } from "./link.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Pick } from "./link.js" */
/** @import { Ancestry } from "../graph/ancestry.js" */
/** @import { Side } from "./store.js" */
/** @typedef {Record<"downstream" | "upstream" | "counterpart" | "picked", Set<string>>} Traced */
/** @typedef {[stage: Stage, id: string]} Place */
/** @typedef {{ picked: Place[], sides: Record<Side, Traced | null>, pairs: [left: string, right: string][] }} Trace */

/** @param {Stage} stage @param {string} key
 * @returns {Place[]} the nodes whose stack, or whose origins' stack, passes through a line or an expression */
export function nodesOnLine(stage, key) {
  const isOnLine = stage.passingThrough(meantBy(key));
  return stage.nodes.filter(isOnLine).map(({ id }) => [stage, id]);
}

/** The nodes of a pick other than a row. @param {Pick} pick @param {Ancestry} ancestry
 * @param {Stage[]} onScreen @returns {Place[]} */
export function placesOf({ kind, value }, ancestry, onScreen) {
  if (kind === "line") return onScreen.flatMap((stage) => nodesOnLine(stage, value));
  const [stageId, key] = splitPlace(value);
  const stage = ancestry.stages.get(stageId);
  if (!stage) return [];
  if (kind === "node") return stage.byId.has(key) ? [[stage, key]] : [];
  const tree = treeOf(stage);
  // A module of one op is drawn as that op, not as a group.
  const lone = stage.nodes.filter(({ module, op }) => module === key && op !== "placeholder").map(({ id }) => id);
  const ids = tree.items.flatMap(({ group }, index) => (group?.key === key ? nodesIn(tree, index) : []));
  return [...new Set([...ids, ...lone])].map((id) => [stage, id]);
}

/** @param {Stage} stage @param {string} id @returns {boolean} */
function standsForPartition(stage, id) {
  const { target, role, op, inputs } = stage.node(id);
  if (target === GETITEM && inputs.length) return standsForPartition(stage, inputs[0]);
  const isPartOfBody = role === "body" || (op === "output" && id.includes("/"));
  return target === DELEGATE || (isPartOfBody && Boolean(stage.graph.delegation ?? stage.graph.program));
}

/** @param {Ancestry} ancestry @param {Place[]} picked @param {Stage | undefined} left @param {Stage | undefined} right
 * @returns {Trace} */
export function traceOf(ancestry, picked, left, right) {
  /** @type {Map<Stage, string[]>} */
  const byStage = new Map();
  for (const [stage, id] of picked) append(byStage, stage, id);
  /** @param {Stage | undefined} stage @returns {Traced | null} */
  function traced(stage) {
    if (!stage || !picked.length) return null;
    const own = new Set(byStage.get(stage));
    const counterpart = new Set(
      [...byStage].flatMap(([from, ids]) => {
        const across = ancestry.crossing(from, stage);
        // A partition holds the ops of many lines, of which only those that were picked are meant.
        const leading = own.size ? ids.filter((id) => !standsForPartition(from, id)) : ids;
        return from === stage ? [] : leading.flatMap(across);
      }),
    );
    const both = [...own, ...counterpart];
    return { picked: own, counterpart, upstream: upstream(stage, both), downstream: downstream(stage, both) };
  }
  const sides = { left: traced(left), right: traced(right) };
  /** @type {Trace["pairs"]} */
  const pairs = [];
  if (left && right && sides.left && sides.right) {
    const across = ancestry.crossing(left, right);
    const { picked: rightPicked, counterpart } = sides.right;
    for (const id of new Set([...sides.left.picked, ...sides.left.counterpart])) {
      for (const other of across(id)) if (rightPicked.has(other) || counterpart.has(other)) pairs.push([id, other]);
    }
  }
  return { picked, sides, pairs };
}
