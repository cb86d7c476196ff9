// The Passes tab: each pass that changed the graph.
import { keepEach } from "../../graph/memo.js";
import { button, el } from "../../ui/dom.js";
import { invitation } from "../../ui/invitation.js";
import { remark, section } from "../../ui/parts.js";
import { createTimeline, scrubTo } from "./timeline.js";

/** @import { Stage } from "../../graph/stage.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { Feature } from "../../ui/feature.js" */

const summaryOf = keepEach(
  (
    /** @type {Stage} */ step,
    /** @type {Stage | undefined} */ before,
    /** @type {string} */ pass,
    /** @type {Ancestry} */ ancestry,
  ) => {
    const changed = step.nodes.filter(({ id, target, op }) => {
      if (!op.startsWith("call_")) return false;
      const origins = step.linksByNode.get(id) ?? [];
      return !origins.some(({ origin }) => before?.byId.get(origin)?.target === target);
    });
    const made = changed.filter((node) => node.created_by === pass).length;
    const gone = before?.nodes.filter(({ id, op }) => op.startsWith("call_") && !step.linksByOrigin.has(id)) ?? [];
    const inlined = gone.filter((node) => before && ancestry.inlinedAs(before, node, step).length).length;
    const removed = gone.length - inlined;
    const parts = [
      made && `${made} created`,
      changed.length > made && `${changed.length - made} rewritten`,
      inlined && `${inlined} inlined`,
      removed && `${removed} removed`,
    ];
    return parts.filter(Boolean).join(" · ") || "only names or constants changed";
  },
);

/** @param {Ancestry} ancestry @param {Stage} owner @param {Stage | undefined} current @param {(step: Stage) => void} choose */
function stepList(ancestry, owner, current, choose) {
  const rows = owner.steps.map((step, index) => {
    const pass = owner.graph.steps?.[index].title ?? "";
    const content = [
      el("span", { class: "muted number" }, String(index + 1)),
      el(
        "span",
        {},
        el("code", {}, pass),
        el("div", { class: "muted" }, summaryOf(step, ancestry.parent(step), pass, ancestry)),
      ),
    ];
    const attributes = {
      class: current === step ? "line step picked" : "line step",
      "data-key": step.id,
    };
    return button(content, () => choose(step), attributes);
  });
  return section(owner.title, rows);
}

/** @type {Feature} */
export const passes = {
  start({ store, shown, jobs, documents }) {
    function content() {
      const histories = shown.holding("steps");
      const about = "Lower the model once more, keeping the graph after every pass that changes it.";
      if (!histories.length) return invitation({ store, shown, jobs }, "steps", about, "Record the passes");
      const right = shown.stageOf("right");
      const previous = right?.owner?.steps.includes(right) && right.graph.parent;
      /** @param {Stage} step */
      const choose = (step) => scrubTo(store, documents, "right", step);
      return [
        ...histories.map((owner) => stepList(documents.ancestry, owner, right, choose)),
        previous
          ? button("Show the step before on the left", () => store.showStage("left", previous))
          : remark("Choose a pass, or scrub with the slider under the pane."),
      ];
    }
    return {
      tab: {
        id: "passes",
        title: "Passes",
        under: "Changes",
        applies: () => shown.promising("steps").length > 0,
        content,
      },
      underPane: (side) => createTimeline(store, documents, shown, side),
    };
  },
};
