// Sends each key to its binding, and lists the bindings as help.
import { ZOOM_STEP } from "../pane/pane.js";
import { ALL_LEVELS } from "../state/folding.js";
import { SIDES } from "../state/store.js";
import { button, el } from "../ui/dom.js";
import { flipSource } from "./controls.js";

/** @import { SideBySide } from "../pane/side-by-side.js" */
/** @import { Shown } from "../state/shown.js" */
/** @import { ViewStore } from "../state/store.js" */
/** @import { Binding } from "../ui/feature.js" */

const KEY_NAMES = new Map(
  Object.entries({ ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" }),
);

/** The keys that belong to no feature. @param {ViewStore} store @param {Shown} shown @param {SideBySide} panes
 * @returns {Binding[]} */
export function viewKeys(store, shown, panes) {
  const canvas = () => panes[shown.activeSide()].canvas;
  const switches = /** @type {const} */ (["focus", "allLinks", "inStep"]);
  return [
    [["C", "O"], "Close or open every module", (which) => store.expandTo(which ? ALL_LEVELS : 0)],
    [["-", "+", "="], "Zoom", (which) => canvas().zoomBy(which ? ZOOM_STEP : 1 / ZOOM_STEP)],
    [["0"], "Fit the graph", () => canvas().fit()],
    [["f", "a", "s"], "Focus, All links, In step", (which) => store.flip(switches[which])],
    [["S"], "Show or hide the source pane", () => flipSource(store, shown)],
    [["K", "J"], "Go to the source line before or after", (which) => panes.source.step(which ? 1 : -1)],
    [["t", "T"], "Show the left or the right pane as text, or as a graph", (which) => store.flipText(SIDES[which])],
    [["Shift+click"], "Add to the selection"],
  ];
}

/** @param {Binding[]} bindings */
function helpDialog(bindings) {
  /** @param {Binding} binding */
  function row([keys, meaning]) {
    const caps = keys.map((key) => el("kbd", {}, KEY_NAMES.get(key) ?? key));
    return [el("dt", {}, caps), el("dd", {}, meaning)];
  }
  const dialog = el("dialog", { "aria-label": "Help", closedby: "any" });
  const close = button("Close", () => dialog.close());
  const keysFirst = bindings.toSorted((a, b) => Number(!a[2]) - Number(!b[2]));
  dialog.append(el("header", {}, el("h2", {}, "Keys and search"), close), el("dl", {}, keysFirst.flatMap(row)));
  return dialog;
}

/** @param {Binding[]} given @returns {HTMLElement[]} the help button and its dialog */
export function createKeyboard(given) {
  /** @type {Binding[]} */
  const bindings = [...given, [["?"], "This help", () => dialog.showModal()]];
  const dialog = helpDialog(bindings);
  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    const typing = target.closest("input") || (target.closest("select") && !"/?".includes(event.key));
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    // By its path, since the key may just have had the panel drawn anew, without its target.
    const isInPanel = event.composedPath().some((part) => part instanceof Element && part.matches(".panel"));
    const scrolling = event.key.startsWith("Arrow") && isInPanel;
    if (typing || scrolling || modified || document.querySelector("dialog[open], :popover-open")) return;
    const [keys, , act] = bindings.find(([own]) => own.includes(event.key)) ?? [];
    if (!keys || !act) return;
    event.preventDefault();
    act(keys.indexOf(event.key));
  });
  return [button("?", () => dialog.showModal(), { "aria-label": "Help", title: "Keys and search" }), dialog];
}
