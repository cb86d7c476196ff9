// What a pane shows while it has no graph: what it waits for, or why it will get none.
import { button, el, fill, refiller } from "../ui/dom.js";
import { withCode } from "../ui/parts.js";
import { progressBar, progressText, troubleText } from "../ui/progress.js";

/** @import { StageState } from "../../schema" */
/** @import { Documents } from "../state/documents.js" */
/** @import { JobFollower } from "../state/follower.js" */
/** @import { Child } from "../ui/dom.js" */

/** @param {string} heading @param {Child[]} content */
const failedCard = (heading, ...content) =>
  el("div", { class: "card failed", role: "alert" }, el("h2", {}, heading), content);

/** @param {JobFollower} jobs @param {Documents} documents */
export function createStandIn(jobs, documents) {
  const element = el("div", { class: "stand-in" });
  const refill = refiller(element);
  const doing = el("p");
  const bar = progressBar("");

  /** @param {StageState} state */
  function card({ id, title, status, error, cancelled }) {
    const graph = `${title.charAt(0).toLowerCase()}${title.slice(1)} graph`;
    const [failure, refusal] = [documents.failures.get(id), jobs.refusal(id)];
    if (jobs.trouble) {
      const { heading, text } = troubleText(jobs.trouble);
      return failedCard(heading, el("p", {}, text));
    }
    if (failure) {
      const retry = () => {
        documents.forgetFailure(id);
        jobs.refresh();
      };
      return failedCard(`The ${graph} could not be loaded`, el("p", {}, failure), button("Retry", retry));
    }
    const refused = refusal && el("p", { class: "refusal" }, refusal);
    if (status === "failed") {
      const retry = jobs.canChange
        ? button("Retry", () => jobs.make(id))
        : el("p", { class: "muted" }, "This view is read-only, so only its sender can do that.");
      if (cancelled) {
        const heading = el("h2", {}, `Making the ${graph} was cancelled`);
        return el("div", { class: "card", role: "alert" }, heading, refused, retry);
      }
      return failedCard(`The ${graph} could not be made`, error && el("p", {}, error), refused, retry);
    }
    const cancel = jobs.canChange && status !== "ready" && button("Cancel", () => jobs.cancel(id));
    return el("div", { class: "card" }, el("h2", {}, `Making the ${graph}`), bar, doing, refused, cancel);
  }

  /** @param {StageState | null} state null once the graph is there */
  function update(state) {
    if (!state) return refill(null, () => null);
    const { id, status, error } = state;
    fill(doing, withCode(status === "ready" ? "Drawing" : progressText(state)));
    bar.hidden = status === "pending";
    bar.setAttribute("aria-label", state.title);
    // The buttons outlast the step from pending to running, so that a click on one is not lost.
    const phase = status === "running" ? "pending" : status;
    refill([id, phase, error, jobs.trouble, jobs.refusal(id), documents.failures.get(id)], () => card(state));
  }

  /** The pane's `data-state` while it has no graph. @param {StageState} state */
  function paneState({ id, status }) {
    if (jobs.trouble || documents.failures.has(id)) return "failed";
    return status === "ready" ? "drawing" : status;
  }
  return { element, update, paneState };
}
