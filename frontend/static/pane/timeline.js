// The slider under a pane that scrubs through the passes which made its stage.
import { button, el } from "../dom.js";
import { nodePick, splitPlace } from "../view/link.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Side, Viewer } from "../viewer/viewer.js" */

/** The node of a stage with a pass history that is the same as one of another lowering of the same program:
 * the same place, op and origins.
 * @param {Stage} stage @param {string} id @param {Stage} recorded */
export function twinIn(stage, id, recorded) {
  const twin = recorded.byId.get(id);
  /** @param {Stage} holder */
  const origins = (holder) => String(holder.linksByNode.get(id)?.map(({ origin }) => origin));
  const isEdge = stage === recorded || (stage.id === "edge" && recorded.id === "passes");
  return isEdge && twin?.target === stage.byId.get(id)?.target && origins(stage) === origins(recorded)
    ? twin
    : undefined;
}

/** Shows one step. A selection made in the finished graph moves to the last step, from where it can be followed back.
 * @param {Viewer} viewer @param {Side} side @param {Stage} step */
export function scrubTo(viewer, side, step) {
  const owner = step.owner ?? step;
  const picks = viewer.view.picks.map((pick) => {
    const [stageId, id] = splitPlace(pick.value);
    const stage = viewer.stages.get(stageId);
    return pick.kind === "node" && stage && twinIn(stage, id, owner)
      ? nodePick(owner.steps.at(-1)?.id ?? "", id)
      : pick;
  });
  viewer.showStage(side, step.id, { picks });
}

/** @param {Viewer} viewer @param {Side} side */
export function createTimeline(viewer, side) {
  const slider = el("input", { type: "range", min: 1, "aria-label": `Pass in the ${side} pane` });
  const label = el("span", { class: "mono" });
  /** @type {Stage[]} */
  let steps = [];
  /** @param {number} offset */
  function go(offset) {
    const step = steps[slider.valueAsNumber - 1 + offset];
    if (step) scrubTo(viewer, side, step);
  }
  slider.addEventListener("input", () => go(0));
  const element = el(
    "div",
    { class: "timeline", hidden: true },
    button("‹", () => go(-1), { class: "quiet", "aria-label": "Previous pass" }),
    slider,
    button("›", () => go(1), { class: "quiet", "aria-label": "Next pass" }),
    label,
  );

  /** @param {Stage | undefined} stage */
  function update(stage) {
    const owner = stage?.owner ?? stage;
    steps = owner?.steps ?? [];
    element.hidden = !steps.length;
    if (!stage || !steps.length) return;
    const at = stage === owner ? steps.length : steps.indexOf(stage) + 1;
    Object.assign(slider, { max: steps.length, value: at });
    label.textContent = `${at}/${steps.length} ${owner?.graph.steps?.[at - 1].title}`;
    slider.setAttribute("aria-valuetext", label.textContent);
  }
  return { element, update };
}
