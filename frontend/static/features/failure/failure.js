// The exception that ended a recorded run: told above its last good graph, and selected when the model opens.
import { clipped, placeText } from "../../graph/format.js";
import { encodeView, nodePick } from "../../state/link.js";
import { el, refiller } from "../../ui/dom.js";

/** @import { Failure } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

/** @param {Failure} failure */
function account({ text, during, frames }) {
  const [first, ...rest] = text.trim().split("\n");
  const [frame, short] = [frames.at(-1), clipped(first, 240)];
  const heading = during ? `The run failed in ${during}` : "The run failed";
  return el(
    "section",
    { class: "run-failure", "aria-label": "Failure" },
    el("h2", {}, heading, frame && el("span", { class: "mono muted" }, ` ${placeText(frame)}`)),
    el("p", { class: "mono" }, short),
    (rest.length > 0 || short !== first) &&
      el("details", {}, el("summary", {}, "The whole error"), el("pre", { tabindex: 0 }, text)),
  );
}

/** A link that holds more than a tab is left as it is. @param {Owners} owners */
function selectOnArrival({ store, documents }) {
  let waiting = false;
  store.subscribe(({ unread, step }) => {
    if (unread || step) waiting = !step && !encodeView({ ...store.view, tab: "" });
    const [stage] = documents.holding("failure");
    if (!waiting || !stage) return;
    waiting = false;
    const picks = stage.graph.failure?.nodes.map((id) => nodePick(stage.id, id)) ?? [];
    // The other listeners have yet to hear of the change that is being told.
    queueMicrotask(() => store.update({ picks }, { reveal: true }));
  });
}

/** @type {import("../../ui/feature.js").Feature} */
export const failure = {
  start(owners) {
    const { store, shown } = owners;
    selectOnArrival(owners);
    return {
      underPane(side) {
        const element = el("div", { class: "above-graph" });
        const refill = refiller(element);
        store.subscribe(() => {
          const stage = shown.stageOf(side);
          const isTold = stage?.holds.includes("failure") && (side === "right" || stage !== shown.stageOf("right"));
          const told = isTold ? stage?.graph.failure : undefined;
          refill(Boolean(told), () => told && account(told));
        });
        return element;
      },
    };
  },
};
