// The Passes tab: each pass that changed the graph.
import { button, el } from "../dom.js";
import { scrubTo } from "../pane/timeline.js";
import { canHave, invitation } from "./on-demand.js";
import { remark, section } from "./parts.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Feature } from "../viewer/features.js" */
/** @import { Viewer } from "../viewer/viewer.js" */

/** @param {Viewer} viewer */
const recorded = (viewer) => [...viewer.stages.values()].filter(({ steps }) => steps.length);

/** @param {Viewer} viewer @param {Stage} step @param {string} pass */
function summary(viewer, step, pass) {
  return viewer.remember(`summary ${step.id}`, [step], () => {
    const before = viewer.ancestry.parent(step);
    const changed = step.nodes.filter(({ id, target, op }) => {
      if (!op.startsWith("call_")) return false;
      const origins = step.linksByNode.get(id) ?? [];
      return !origins.some(({ origin }) => before?.byId.get(origin)?.target === target);
    });
    const made = changed.filter((node) => node.created_by === pass).length;
    const removed = before?.nodes.filter(({ id, op }) => op.startsWith("call_") && !step.linksByOrigin.has(id)).length;
    const parts = [
      made && `${made} created`,
      changed.length > made && `${changed.length - made} rewritten`,
      removed && `${removed} removed`,
    ];
    return parts.filter(Boolean).join(" · ") || "only names or constants changed";
  });
}

/** @param {Viewer} viewer @param {Stage} owner */
function stepList(viewer, owner) {
  const rows = owner.steps.map((step, index) => {
    const pass = owner.graph.steps?.[index].title ?? "";
    const content = [
      el("span", { class: "muted number" }, String(index + 1)),
      el("span", {}, el("code", {}, pass), el("div", { class: "muted" }, summary(viewer, step, pass))),
    ];
    const attributes = {
      class: viewer.stageOf("right") === step ? "line step picked" : "line step",
      "data-key": step.id,
    };
    return button(content, () => scrubTo(viewer, "right", step), attributes);
  });
  return section(owner.title, rows);
}

/** @type {Feature} */
export const passesFeature = {
  id: "passes",
  title: "Passes",
  applies: (viewer) => canHave(viewer, "passes") || recorded(viewer).length > 0,
  tab(viewer) {
    if (!recorded(viewer).length) {
      return invitation(
        viewer,
        "passes",
        "Lower the model once more, keeping the graph after every pass that changes it.",
        "Record the passes",
      );
    }
    const right = viewer.stageOf("right");
    const previous = right?.owner?.steps.includes(right) && right.graph.parent;
    return [
      ...recorded(viewer).map((owner) => stepList(viewer, owner)),
      previous
        ? button("Show the step before on the left", () => viewer.showStage("left", previous))
        : remark("Choose a pass, or scrub with the slider under the pane."),
    ];
  },
};
