// One table that compares what each backend took.
import { el } from "../../ui/dom.js";
import { remark, section } from "../../ui/parts.js";

/** @import { Stage } from "../../graph/stage.js" */
/** @import { Owners } from "../../state/open.js" */

const HEADINGS = ["Partitions", "Delegated", "Outside"];

/** @param {Pick<Owners, "store" | "jobs" | "shown" | "documents">} owners @param {Stage | undefined} described the stage that the tab is about */
export function coverageTable({ store, jobs, shown, documents }, described) {
  const promising = new Set(shown.promising("partitions").map(({ id }) => id));
  // The later stages of one lowering repeat its figures.
  const stages = jobs.stages.filter(({ id, parent }) => promising.has(id) && !promising.has(parent ?? ""));
  if (stages.length < (described ? 2 : 1)) return null;
  const rows = stages.map(({ id, title, status, cancelled }) => {
    const counts = documents.stages.get(id)?.graph.delegation;
    const ended = cancelled ? "Cancelled" : "Failed";
    const cells = counts
      ? [counts.partitions, counts.delegated, counts.outside - counts.unpacking].map((count) =>
          el("td", { class: "number" }, count.toLocaleString("en-US")),
        )
      : el(
          "td",
          { class: "number muted", colspan: HEADINGS.length },
          status === "failed" ? ended : documents.stages.has(id) ? "Unknown" : "Being made",
        );
    const name = el(
      "button",
      { type: "button", class: "link", "data-key": `stage ${id}` },
      title.replace(/^Delegated \((.*?)\)/, "$1"),
    );
    const onclick = () => store.showStage("right", id);
    return el("tr", { "aria-current": id === described?.id && "true", onclick }, el("td", {}, name), cells);
  });
  const headings = HEADINGS.map((title) => el("th", { class: "number" }, title));
  return section(
    "Backends",
    el(
      "table",
      { class: "coverage", "aria-label": "Coverage by backend" },
      el("thead", {}, el("tr", {}, el("th", {}, "Backend"), headings)),
      el("tbody", {}, rows),
    ),
    remark("Outside counts no getitem. Backends decompose different ops, so their totals differ."),
  );
}
