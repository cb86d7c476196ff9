// The sidebar: each of the features' tabs that applies to this model.
import { button, el, fill } from "../ui/dom.js";

/** @import { ViewStore } from "../state/store.js" */
/** @import { Tab } from "../ui/feature.js" */

/** @param {ViewStore} store @param {Tab[]} all */
export function createSidebar(store, all) {
  const tabs = el("div", { class: "tabs", role: "tablist" });
  const body = el("div", { class: "tab", role: "tabpanel", tabindex: 0 });
  let shown = "";
  let picks = store.view.picks;

  store.subscribe(() => {
    const offered = all.filter(({ applies }) => applies?.() ?? true);
    const current = offered.find(({ id }) => id === store.view.tab) ?? offered[0];
    const focused = document.activeElement?.closest(".panel [data-key]")?.getAttribute("data-key");
    fill(
      tabs,
      offered.map(({ id, title }, index) => {
        const attributes = { role: "tab", "aria-selected": String(id === current.id), "data-key": `tab ${id}` };
        return button(title, () => store.update({ tab: index ? id : "" }), attributes);
      }),
    );
    // A table keeps its place as its rows are clicked; another node's details start from the top.
    const key = current === offered[0] ? JSON.stringify(store.view.picks) : current.id;
    const top = key === shown ? body.scrollTop : 0;
    shown = key;
    body.setAttribute("aria-label", current.title);
    fill(body, current.content());
    if (top || body.scrollTop) body.scrollTop = top;
    if (current !== offered[0] && store.view.picks !== picks)
      body.querySelector(".picked")?.scrollIntoView({ block: "nearest" });
    picks = store.view.picks;
    if (focused)
      /** @type {HTMLElement | null} */ (document.querySelector(`.panel [data-key="${CSS.escape(focused)}"]`))?.focus({
        preventScroll: true,
      });
  });
  return el("aside", { class: "panel", "aria-label": "Details" }, tabs, body);
}
