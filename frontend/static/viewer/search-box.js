// The search field, with its count and its steps through the results of both panes.
import { button, el } from "../dom.js";
import { parseQuery } from "../graph/search.js";
import { nodePick } from "../view/link.js";

/** @import { Viewer } from "./viewer.js" */

/** @param {Viewer} viewer */
export function createSearch(viewer) {
  const input = el("input", {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search both panes",
    spellcheck: "false",
  });
  const count = el("output", { class: "muted" });
  const results = () =>
    viewer.shownStages().flatMap((stage) => [...viewer.hits(stage)].map((id) => nodePick(stage.id, id)));
  /** @param {ReturnType<typeof results>} all */
  const current = (all) => all.findIndex(({ value }) => value === viewer.view.picks[0]?.value);

  /** @param {1 | -1} direction */
  function step(direction) {
    const all = results();
    const at = current(all);
    const next = all.at(at < 0 ? Math.min(direction, 0) : (at + direction) % all.length);
    if (next) viewer.pick([next]);
  }
  input.addEventListener("input", () => viewer.update({ search: input.value }, {}));
  input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") step(shiftKey ? -1 : 1);
    if (key === "Escape") input.blur();
  });
  const steps = [
    button("↑", () => step(-1), { class: "quiet", "aria-label": "Previous result" }),
    button("↓", () => step(1), { class: "quiet", "aria-label": "Next result" }),
  ];
  viewer.listen(({ progress }) => {
    const { search } = viewer.view;
    if (progress) return;
    if (input.value !== search) input.value = search;
    const all = results();
    const at = current(all);
    const found =
      at < 0 ? `${all.length.toLocaleString("en-US")} found` : `${at + 1} of ${all.length.toLocaleString("en-US")}`;
    count.textContent = !search.trim() ? "" : parseQuery(search) ? found : "bad pattern";
    for (const control of steps) control.hidden = !all.length;
  });
  return {
    element: el("div", { class: "search", role: "search" }, input, count, steps),
    step,
    focus: () => input.select(),
  };
}
