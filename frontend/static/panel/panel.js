// The side panel: one tab for each feature that applies to this model.
import { button, el, fill } from "../dom.js";

/** @import { Viewer } from "../viewer/viewer.js" */

/** @param {Viewer} viewer */
export function createPanel(viewer) {
  const tabs = el("div", { class: "tabs", role: "tablist" });
  const body = el("div", { class: "tab", role: "tabpanel", tabindex: 0 });
  let shown = "";
  let picks = viewer.view.picks;

  viewer.listen(({ progress }) => {
    if (progress) return;
    const features = viewer.features.filter((feature) => feature.applies?.(viewer) ?? true);
    const current = features.find(({ id }) => id === viewer.view.tab) ?? features[0];
    const focused = document.activeElement?.closest(".panel [data-key]")?.getAttribute("data-key");
    fill(
      tabs,
      features.map(({ id, title }, index) => {
        const attributes = { role: "tab", "aria-selected": String(id === current.id), "data-key": `tab ${id}` };
        return button(title, () => viewer.update({ tab: index ? id : "" }), attributes);
      }),
    );
    // A table keeps its place as its rows are clicked; another node's details start from the top.
    const key = current === features[0] ? JSON.stringify(viewer.view.picks) : current.id;
    const top = key === shown ? body.scrollTop : 0;
    shown = key;
    body.setAttribute("aria-label", current.title);
    fill(body, current.tab(viewer));
    if (top || body.scrollTop) body.scrollTop = top;
    if (current !== features[0] && viewer.view.picks !== picks)
      body.querySelector(".picked")?.scrollIntoView({ block: "nearest" });
    picks = viewer.view.picks;
    if (focused)
      /** @type {HTMLElement | null} */ (document.querySelector(`.panel [data-key="${CSS.escape(focused)}"]`))?.focus({
        preventScroll: true,
      });
  });
  return el("aside", { class: "panel", "aria-label": "Details" }, tabs, body);
}
