// The slider under a pane that scrubs through the passes which made its stage.
import { twinIn } from "../../graph/twins.js";
import { nodePick, splitPlace } from "../../state/link.js";
import { button, el } from "../../ui/dom.js";

/** @import { Stage } from "../../graph/stage.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { Side, ViewStore } from "../../state/store.js" */
/** @import { Shown } from "../../state/shown.js" */

/** Shows one step. A selection made in the finished graph moves to the last step, from where it can be followed back.
 * @param {ViewStore} store @param {Documents} documents @param {Side} side @param {Stage} step */
export function scrubTo(store, documents, side, step) {
  const owner = step.owner ?? step;
  const picks = store.view.picks.map((pick) => {
    const [stageId, id] = splitPlace(pick.value);
    const stage = documents.stages.get(stageId);
    return pick.kind === "node" && stage && twinIn(stage, id, owner)
      ? nodePick(owner.steps.at(-1)?.id ?? "", id)
      : pick;
  });
  store.showStage(side, step.id, { picks });
}

/** @param {ViewStore} store @param {Documents} documents @param {Shown} shown @param {Side} side */
export function createTimeline(store, documents, shown, side) {
  const slider = el("input", { type: "range", min: 1, "aria-label": `Pass in the ${side} pane` });
  const label = el("span", { class: "mono" });
  /** @type {Stage[]} */
  let steps = [];
  /** @param {number} offset */
  function go(offset) {
    const step = steps[slider.valueAsNumber - 1 + offset];
    if (step) scrubTo(store, documents, side, step);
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

  store.subscribe(() => {
    const stage = shown.stageOf(side);
    const owner = stage?.owner ?? stage;
    steps = owner?.steps ?? [];
    element.hidden = !steps.length;
    if (!stage || !steps.length) return;
    const at = stage === owner ? steps.length : steps.indexOf(stage) + 1;
    Object.assign(slider, { max: steps.length, value: at });
    label.textContent = `${at}/${steps.length} ${owner?.graph.steps?.[at - 1].title}`;
    slider.setAttribute("aria-valuetext", label.textContent);
  });
  return element;
}
