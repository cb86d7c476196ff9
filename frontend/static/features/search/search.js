// The search field, with its count and its steps through the results of both panes.

import { parseQuery } from "../../graph/search.js";
import { nodePick } from "../../state/link.js";
import { button, el } from "../../ui/dom.js";

/** @import { Shown } from "../../state/shown.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @param {ViewStore} store @param {Shown} shown */
function createSearchBox(store, shown) {
  const input = el("input", {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search both panes",
    spellcheck: "false",
  });
  const count = el("output", { class: "muted" });
  const results = () => shown.stages().flatMap((stage) => [...shown.hits(stage)].map((id) => nodePick(stage.id, id)));
  /** @param {ReturnType<typeof results>} all */
  const current = (all) => all.findIndex(({ value }) => value === store.view.picks[0]?.value);

  /** @param {1 | -1} direction */
  function step(direction) {
    const all = results();
    const at = current(all);
    const next = all.at(at < 0 ? Math.min(direction, 0) : (at + direction) % all.length);
    if (next) store.pick([next]);
  }
  input.addEventListener("input", () => store.update({ search: input.value }, {}));
  input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") step(shiftKey ? -1 : 1);
    if (key === "Escape") input.blur();
  });
  const steps = [
    button("↑", () => step(-1), { class: "quiet", "aria-label": "Previous result" }),
    button("↓", () => step(1), { class: "quiet", "aria-label": "Next result" }),
  ];
  store.subscribe(() => {
    const query = store.view.search;
    if (input.value !== query) input.value = query;
    const all = results();
    const at = current(all);
    const found =
      at < 0 ? `${all.length.toLocaleString("en-US")} found` : `${at + 1} of ${all.length.toLocaleString("en-US")}`;
    count.textContent = !query.trim() ? "" : parseQuery(query) ? found : "bad pattern";
    for (const control of steps) control.hidden = !all.length;
  });
  return {
    element: el("div", { class: "search", role: "search" }, input, count, steps),
    step,
    focus: () => input.select(),
  };
}

/** @type {Feature} */
export const search = {
  start({ store, shown }) {
    const box = createSearchBox(store, shown);
    return {
      inHeader: box.element,
      keys: [
        [["/"], "Search", box.focus],
        [["n", "N"], "Next or previous result", (which) => box.step(which ? -1 : 1)],
        [["op:addmm"], "Search one field: name, op, module, file, pass, shape, dtype or handle"],
        [["model.py:42"], "Search for a source line"],
        [["/^[qk]_proj/"], "Search with a regular expression; every word of a search must match"],
      ],
    };
  },
};
