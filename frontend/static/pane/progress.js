// What a pane shows while it has no graph.
import { button, el } from "../dom.js";

/** @import { StageState } from "../../schema" */

/** @param {StageState} state @param {((action: "" | "/cancel") => void) | null} ask */
export function progressCard({ title, status, step, started, error }, ask) {
  if (status === "failed") {
    return el(
      "div",
      { class: "card failed", role: "alert" },
      el("h2", {}, `The ${title.toLowerCase()} graph could not be made`),
      el("p", {}, error),
      ask && button("Retry", () => ask("")),
    );
  }
  const seconds = started ? ` · ${Math.max(0, Math.round(Date.now() / 1000 - started))} s` : "";
  const doing = { pending: "Waiting for a worker", running: `${step}${seconds}`, ready: "Drawing" }[status];
  return el(
    "div",
    { class: "card" },
    el("h2", {}, `Making the ${title.toLowerCase()} graph`),
    el("div", { class: "progress", role: "progressbar", "aria-label": title }),
    el("p", {}, doing),
    ask && status !== "ready" && button("Cancel", () => ask("/cancel")),
  );
}
