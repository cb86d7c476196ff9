// The sidebar: the features' tabs that apply to this model. Several can share one, with a choice among them below it.
import { button, el, fill } from "../ui/dom.js";

/** @import { Pick, View } from "../state/link.js" */
/** @import { Side, ViewStore } from "../state/store.js" */
/** @import { Tab } from "../ui/feature.js" */

/** A view that names no tab shows the one that has the selection's details. @param {Tab[]} all */
const detailsAmong = (all) => all.find(({ isHome, under }) => !isHome && !under) ?? all[0];

/** @param {Tab[]} all */
export const homeAmong = (all) => all.findLast(({ isHome, applies }) => isHome && (applies?.() ?? true));

/** The home tab and the details take turns as the selection comes and goes.
 * @param {Tab[]} all @param {string} id of the open tab @param {Pick[]} picks @param {Side} [from]
 * @returns {Partial<View>} */
export function tabFor(all, id, picks, from) {
  const open = all.find((tab) => tab.id === id && (tab.applies?.() ?? true));
  if (!picks.length) return open && open !== detailsAmong(all) ? {} : { tab: homeAmong(all)?.id ?? "" };
  return open?.isHome || (open?.yields && from) ? { tab: "" } : {};
}

/** Only the chosen one is a stop for the Tab key; the arrows reach the others. @param {KeyboardEvent} event */
function moveAmong({ key, target, currentTarget }) {
  const tabs = [.../** @type {Element} */ (currentTarget).querySelectorAll("button")];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && tabs.at((tabs.indexOf(/** @type {HTMLButtonElement} */ (target)) + step) % tabs.length);
  if (!next) return;
  next.focus();
  next.click();
}

/** @param {ViewStore} store @param {Tab[]} all */
export function createSidebar(store, all) {
  const tabs = el("div", { class: "tabs", role: "tablist", onkeydown: moveAmong });
  const choices = el("div", { class: "under", role: "radiogroup", onkeydown: moveAmong, hidden: true });
  const body = el("div", { class: "tab", role: "tabpanel", tabindex: 0 });
  const details = detailsAmong(all);
  let shown = "";
  let picks = store.view.picks;
  // To touch the scroll position lays out the whole page, which the first drawings cannot afford.
  let hasScrolled = false;
  body.addEventListener("scroll", () => {
    hasScrolled = true;
  });

  /** The one that was last open under each title. @type {Map<string, Tab>} */
  const lastUnder = new Map();

  /** @param {Tab} tab */
  function open(tab) {
    const overlay = tab.overlay?.();
    const isFree = !store.view.overlay || all.some((it) => it.overlay?.() === store.view.overlay);
    store.update({ tab: tab === details ? "" : tab.id, ...(overlay && isFree && { overlay }) });
  }

  /** @param {string} title @param {Tab} tab @param {boolean} isOpen @param {"tab" | "radio"} role */
  function control(title, tab, isOpen, role) {
    const state = { [role === "tab" ? "aria-selected" : "aria-checked"]: String(isOpen) };
    return button(title, () => open(tab), {
      role,
      ...state,
      tabindex: isOpen ? 0 : -1,
      "data-key": `${role} ${title}`,
    });
  }

  function draw() {
    const offered = all.filter(({ applies }) => applies?.() ?? true);
    const current = offered.find(({ id }) => id === store.view.tab) ?? details;
    const focused = document.activeElement?.closest(".panel [data-key]")?.getAttribute("data-key");
    const groups = Map.groupBy(offered, ({ under, title }) => under ?? title);
    const shared = groups.get(current.under ?? current.title) ?? [];
    lastUnder.set(current.under ?? current.title, current);
    fill(
      tabs,
      [...groups].map(([title, its]) => {
        const next = its.find((it) => it === lastUnder.get(title)) ?? its.find((it) => it.overlay?.()) ?? its[0];
        return control(title, next, its.includes(current), "tab");
      }),
    );
    choices.hidden = shared.length < 2;
    choices.setAttribute("aria-label", current.under ?? current.title);
    fill(choices, choices.hidden ? [] : shared.map((it) => control(it.title, it, it === current, "radio")));
    // A table keeps its place as its rows are clicked; another node's details start from the top.
    const key = current === details ? JSON.stringify(store.view.picks) : current.id;
    const top = hasScrolled && key === shown ? body.scrollTop : 0;
    shown = key;
    body.setAttribute("aria-label", current.title);
    fill(body, current.content());
    if (hasScrolled) body.scrollTop = top;
    // Of a tall card, the sentence will do, so that the verdict above it stays in sight.
    if (current !== details && store.view.picks !== picks)
      (body.querySelector(".picked > .sentence") ?? body.querySelector(".picked"))?.scrollIntoView({
        block: "nearest",
      });
    picks = store.view.picks;
    if (focused)
      /** @type {HTMLElement | null} */ (document.querySelector(`.panel [data-key="${CSS.escape(focused)}"]`))?.focus({
        preventScroll: true,
      });
  }
  store.subscribe(draw);
  return {
    element: el("aside", { class: "panel", "aria-label": "Details" }, tabs, choices, body),
    focus: () => body.focus(),
  };
}
