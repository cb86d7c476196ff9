// The search field, which also takes a pasted error, and the tab that lists what either found.
import { grouped, lineKey } from "../../graph/format.js";
import { parseQuery } from "../../graph/search.js";
import { nodePick } from "../../state/link.js";
import { button, el } from "../../ui/dom.js";
import { createExplaining, isMessage } from "./explain.js";
import { resultList, searchedStages } from "./results.js";

/** @import { Owners } from "../../state/open.js" */
/** @import { Feature } from "../../ui/feature.js" */

const TAB = "search";

/** @param {Owners} owners @param {ReturnType<typeof createExplaining>} explaining */
function createSearchBox(owners, explaining) {
  const { store, shown } = owners;
  const input = el("input", {
    type: "search",
    placeholder: "Search, or paste an error  /",
    "aria-label": "Search both panes, or paste an error",
    spellcheck: "false",
  });
  const count = el("output", { class: "muted" });
  const results = () =>
    searchedStages(owners).flatMap((stage) => [...shown.hits(stage)].map((id) => nodePick(stage.id, id)));
  /** @param {ReturnType<typeof results>} all */
  const current = (all) => all.findIndex(({ value }) => value === store.view.picks[0]?.value);
  let tabBefore = "";

  /** @param {1 | -1} direction */
  function step(direction) {
    const all = results();
    const at = current(all);
    const next = all.at(at < 0 ? Math.min(direction, 0) : (at + direction) % all.length);
    if (next) store.pick([next]);
  }

  /** @param {string} query */
  function searchFor(query) {
    const { tab, picks } = store.view;
    if (tab !== TAB) tabBefore = tab;
    explaining.forget();
    // Whoever has picked a result wants its details next.
    const back = tab === TAB && picks.length ? "" : tabBefore;
    store.update({ search: query, tab: query.trim() ? TAB : back }, {});
  }

  /** @param {string} text @param {string} [search] What stays in the field. */
  function explain(text, search) {
    if (store.view.tab !== TAB) tabBefore = store.view.tab;
    explaining.explain(new Blob([text]), search);
  }

  /** The field itself would drop the line breaks. @param {Event} event @param {string | null | undefined} text */
  function intercept(event, text) {
    if (!text || !isMessage(text)) return;
    event.preventDefault();
    explain(text);
  }
  function dismiss() {
    const isOpen = Boolean(input.value) || explaining.isAsked();
    if (isOpen) searchFor("");
    return isOpen;
  }

  input.addEventListener("paste", (event) => intercept(event, event.clipboardData?.getData("text")));
  input.addEventListener("beforeinput", (event) => intercept(event, event.data));
  input.addEventListener("input", () => searchFor(input.value));
  input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter" && !results().length && /\S\s+\S/.test(input.value)) explain(input.value, input.value);
    else if (key === "Enter") step(shiftKey ? -1 : 1);
    if (key !== "Escape") return;
    dismiss();
    input.blur();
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
    const found = at < 0 ? `${grouped(all.length)} found` : `${at + 1} of ${grouped(all.length)}`;
    count.textContent = !query.trim() ? "" : parseQuery(query) ? found : "bad pattern";
    for (const control of steps) control.hidden = !all.length;
  });
  return {
    element: el("div", { class: "search", role: "search" }, input, count, steps),
    step,
    dismiss,
    focus: () => input.select(),
  };
}

/** @type {Feature} */
export const search = {
  start(owners) {
    const { store } = owners;
    const explaining = createExplaining(owners, TAB);
    const box = createSearchBox(owners, explaining);
    const hasQuery = () => Boolean(store.view.search.trim());
    return {
      inHeader: box.element,
      dismiss: box.dismiss,
      tab: {
        id: TAB,
        title: "Search",
        yields: true,
        applies: () => hasQuery() || explaining.isAsked(),
        content: () => (explaining.isAsked() ? explaining.content() : resultList(owners)),
      },
      gutter() {
        const cells = explaining.findings().flatMap(({ lines, text }) => {
          const cell = { text: lines.length > 1 ? "error?" : "error", tone: "red", title: text };
          return lines.map((line) => /** @type {const} */ ([lineKey(line), cell]));
        });
        return cells.length ? { title: "pasted", cells: new Map(cells), inUse: true } : undefined;
      },
      takeFile: (file) => (/\.(log|logcat|err)$/i.test(file.name) ? explaining.explain(file) : undefined),
      keys: [
        [["/"], "Search, or paste an error or a log", box.focus],
        [["n", "N"], "Next or previous result", (which) => box.step(which ? -1 : 1)],
        [["op:addmm"], "Search one field: name, op, module, file, pass, shape, dtype or handle"],
        [["model.py:42", "0:6733"], "Search for a source line, or an instruction"],
        [["/^[qk]_proj/"], "Search with a regular expression; every word of a search must match"],
      ],
    };
  },
};
