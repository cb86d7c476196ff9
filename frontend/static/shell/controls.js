// The View menu, and the choice of an overlay.

import { keepEach } from "../graph/memo.js";
import { treeOf } from "../graph/tree.js";
import { ALL_LEVELS } from "../state/folding.js";
import { button, el, refiller } from "../ui/dom.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Shown } from "../state/shown.js" */
/** @import { ViewStore } from "../state/store.js" */
/** @import { Overlay } from "../ui/feature.js" */

/** @type {["focus" | "allLinks" | "inStep", string, string][]} */
const SWITCHES = [
  ["focus", "Focus", "Hide everything but the selection's lineage"],
  ["allLinks", "All links", "Draw every provenance edge between the open modules"],
  ["inStep", "In step", "Move the two panes together"],
];

const deepestOf = keepEach((/** @type {Stage} */ stage) =>
  treeOf(stage).items.reduce((most, { depth }) => Math.max(most, depth), 1),
);

/** @param {ViewStore} store @param {Shown} shown */
export function flipSource(store, shown) {
  store.update({ source: shown.hasSourcePane() ? "off" : "on" }, { step: true, reveal: true });
}

/** A menu that follows the view.
 * @param {ViewStore} store @param {string} label @param {() => string[][]} options value and text
 * @param {() => string} value @param {(value: string) => void} choose */
function menu(store, label, options, value, choose) {
  const select = el("select", { "aria-label": label });
  select.addEventListener("change", () => choose(select.value));
  const refill = refiller(select);
  store.subscribe(() => {
    const wanted = options();
    refill(wanted, () => wanted.map(([key, text]) => el("option", { value: key }, text)));
    select.value = value();
  });
  return select;
}

/** @param {ViewStore} store @param {Shown} shown */
export function createViewMenu(store, shown) {
  function depths() {
    const deepest = Math.max(1, ...shown.stages().map((stage) => deepestOf(stage)));
    const levels = new Set([...Array(deepest - 1).keys(), store.view.depth ?? 0]);
    levels.delete(ALL_LEVELS);
    return [
      ["", "Depth: auto"],
      ...[...levels].map((level) => [String(level), `Depth: ${level}`]),
      [String(ALL_LEVELS), "Depth: all"],
    ];
  }
  const switches = SWITCHES.map(([key, label, title]) => {
    const control = button(label, () => store.flip(key), { title });
    store.subscribe(() => control.setAttribute("aria-pressed", String(store.view[key])));
    return control;
  });
  const source = button("Source", () => flipSource(store, shown), { title: "Show the source below the graphs" });
  store.subscribe(() => source.setAttribute("aria-pressed", String(shown.hasSourcePane())));
  const depth = menu(
    store,
    "Expand modules",
    depths,
    () => String(store.view.depth ?? ""),
    (value) => store.expandTo(value ? Number(value) : null),
  );
  const list = el("div", { id: "view-menu", class: "menu", popover: true }, source, switches, depth);
  list.addEventListener("change", () => list.hidePopover());
  list.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && list.hidePopover());
  const opener = el("button", { type: "button", popovertarget: list.id });
  // A switch that hides nodes must not be hidden itself.
  store.subscribe(() => {
    opener.textContent = store.view.focus ? "View: Focus" : "View";
  });
  return [opener, list];
}

/** @param {ViewStore} store @param {() => Overlay[]} overlays */
export const overlayMenu = (store, overlays) =>
  menu(
    store,
    "Overlay",
    () => [["", "No overlay"], ...overlays().map(({ id, title }) => [id, title])],
    () => store.view.overlay,
    (overlay) => store.update({ overlay }),
  );
