// The sidebar: each of the features' tabs that applies to this model, in two rows.
import { button, el, fill } from "../ui/dom.js";

/** @import { Pick, View } from "../state/link.js" */
/** @import { Side, ViewStore } from "../state/store.js" */
/** @import { Tab } from "../ui/feature.js" */

/** A view that names no tab shows the first, which has the selection's details. @param {Tab[]} all */
const detailsAmong = (all) => all.find(({ isHome }) => !isHome) ?? all[0];

/** @param {Tab[]} all */
export const homeAmong = (all) => all.find(({ isHome, applies }) => isHome && (applies?.() ?? true));

/** The home tab and the details take turns as the selection comes and goes.
 * @param {Tab[]} all @param {string} id of the open tab @param {Pick[]} picks @param {Side} [from]
 * @returns {Partial<View>} */
export function tabFor(all, id, picks, from) {
  const open = all.find((tab) => tab.id === id && (tab.applies?.() ?? true));
  if (!picks.length) return open && open !== detailsAmong(all) ? {} : { tab: homeAmong(all)?.id ?? "" };
  return open?.isHome || (open?.yields && from) ? { tab: "" } : {};
}

/** Only the open tab is a stop for the Tab key; the arrows reach the others. @param {KeyboardEvent} event */
function moveAmongTabs({ key, target, currentTarget }) {
  const tabs = [.../** @type {Element} */ (currentTarget).querySelectorAll("button")];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && tabs.at((tabs.indexOf(/** @type {HTMLButtonElement} */ (target)) + step) % tabs.length);
  if (!next) return;
  next.focus();
  next.click();
}

/** @param {ViewStore} store @param {Tab[]} all */
export function createSidebar(store, all) {
  const tabs = el("div", { class: "tabs", role: "tablist", onkeydown: moveAmongTabs });
  const body = el("div", { class: "tab", role: "tabpanel", tabindex: 0 });
  const details = detailsAmong(all);
  let shown = "";
  let picks = store.view.picks;
  // To touch the scroll position lays out the whole page, which the first drawings cannot afford.
  let hasScrolled = false;
  body.addEventListener("scroll", () => {
    hasScrolled = true;
  });

  /** @param {Tab} tab @param {boolean} isOpen */
  function tabButton(tab, isOpen) {
    const attributes = {
      role: "tab",
      "aria-selected": String(isOpen),
      tabindex: isOpen ? 0 : -1,
      "data-key": `tab ${tab.id}`,
    };
    return button(tab.title, () => store.update({ tab: tab === details ? "" : tab.id }), attributes);
  }

  function draw() {
    const offered = all.filter(({ applies }) => applies?.() ?? true);
    const current = offered.find(({ id }) => id === store.view.tab) ?? details;
    const focused = document.activeElement?.closest(".panel [data-key]")?.getAttribute("data-key");
    const rows = [...Map.groupBy(offered, ({ group }) => group).values()];
    fill(
      tabs,
      rows.map((row) =>
        el(
          "div",
          {},
          row.map((tab) => tabButton(tab, tab === current)),
        ),
      ),
    );
    // A table keeps its place as its rows are clicked; another node's details start from the top.
    const key = current === details ? JSON.stringify(store.view.picks) : current.id;
    const top = hasScrolled && key === shown ? body.scrollTop : 0;
    shown = key;
    body.setAttribute("aria-label", current.title);
    fill(body, current.content());
    if (hasScrolled) body.scrollTop = top;
    if (current !== details && store.view.picks !== picks)
      body.querySelector(".picked")?.scrollIntoView({ block: "nearest" });
    picks = store.view.picks;
    if (focused)
      /** @type {HTMLElement | null} */ (document.querySelector(`.panel [data-key="${CSS.escape(focused)}"]`))?.focus({
        preventScroll: true,
      });
  }
  store.subscribe(draw);
  return { element: el("aside", { class: "panel", "aria-label": "Details" }, tabs, body), focus: () => body.focus() };
}
