// What a selection means in each pane: the picked nodes, their counterparts, and the dataflow around both.
import { downstream, upstream } from "../graph/ancestry.js";
import { shortFile } from "../graph/format.js";
import { nodesIn } from "../graph/tree.js";
import { splitPlace } from "../view/link.js";

/** @import { Frame } from "../../schema" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Traced } from "../pane/scene.js" */
/** @import { Pick } from "../view/link.js" */
/** @import { Side, Viewer } from "./viewer.js" */
/** @typedef {[stage: Stage, id: string]} Place */
/** @typedef {{ picked: Place[], sides: Record<Side, Traced | null>, pairs: [left: string, right: string][] }} Trace */

/** @param {Frame} frame */
export const lineKey = ({ file, line }) => `${shortFile(file)}:${line}`;

/** @param {Stage} stage @param {string} key @returns {Place[]} the nodes whose stack passes through a line */
function nodesOnLine(stage, key) {
  const matching = stage.graph.frames.map((frame) => lineKey(frame) === key);
  const stacks = stage.graph.stacks.map((stack) => stack.some((frame) => matching[frame]));
  return stage.nodes.filter(({ stack }) => stacks[stack ?? -1]).map(({ id }) => [stage, id]);
}

/** @param {Viewer} viewer @param {Pick} pick @returns {Place[]} */
export function resolve(viewer, { kind, value }) {
  if (kind === "line") return viewer.shownStages().flatMap((stage) => nodesOnLine(stage, value));
  if (kind === "row") return viewer.features.flatMap((feature) => feature.row?.(viewer, value) ?? []);
  const [stageId, key] = splitPlace(value);
  const stage = viewer.stages.get(stageId);
  if (!stage) return [];
  if (kind === "node") return stage.byId.has(key) ? [[stage, key]] : [];
  const tree = viewer.tree(stage);
  // A module of one op is drawn as that op, not as a group.
  const lone = stage.nodes.filter(({ module, op }) => module === key && op !== "placeholder").map(({ id }) => id);
  const ids = tree.items.flatMap(({ group }, index) => (group?.key === key ? nodesIn(tree, index) : []));
  return [...new Set([...ids, ...lone])].map((id) => [stage, id]);
}

/** @param {Viewer} viewer @param {Place[]} picked @returns {Trace} */
export function traceOf(viewer, picked) {
  const byStage = Map.groupBy(picked, ([stage]) => stage);
  /** @param {Stage | undefined} stage @returns {Traced | null} */
  function traced(stage) {
    if (!stage || !picked.length) return null;
    const own = new Set(byStage.get(stage)?.map(([, id]) => id));
    const counterpart = new Set(
      [...byStage].flatMap(([from, places]) => {
        const across = viewer.ancestry.crossing(from, stage);
        return from === stage ? [] : places.flatMap(([, id]) => across(id));
      }),
    );
    const both = [...own, ...counterpart];
    return { picked: own, counterpart, upstream: upstream(stage, both), downstream: downstream(stage, both) };
  }
  const [left, right] = [viewer.stageOf("left"), viewer.stageOf("right")];
  const sides = { left: traced(left), right: traced(right) };
  /** @type {Trace["pairs"]} */
  const pairs = [];
  if (left && right && sides.left && sides.right) {
    const across = viewer.ancestry.crossing(left, right);
    const { picked: rightPicked, counterpart } = sides.right;
    for (const id of new Set([...sides.left.picked, ...sides.left.counterpart])) {
      for (const other of across(id)) if (rightPicked.has(other) || counterpart.has(other)) pairs.push([id, other]);
    }
  }
  return { picked, sides, pairs };
}
