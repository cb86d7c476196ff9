// The switches and menus of the top bar.
import { button, el, fill } from "../dom.js";

/** @import { Viewer } from "./viewer.js" */

export const ALL_LEVELS = 999;

/** @type {["focus" | "allLinks" | "inStep", string, string][]} */
const SWITCHES = [
  ["focus", "Focus", "Hide everything but the selection's lineage"],
  ["allLinks", "All links", "Draw every provenance edge between the open modules"],
  ["inStep", "In step", "Move the two panes together"],
];

/** @param {Viewer} viewer @param {"focus" | "allLinks" | "inStep"} key */
export const flip = (viewer, key) =>
  viewer.update({ [key]: !viewer.view[key] }, { step: true, reveal: key === "focus" });

/** @param {Viewer} viewer @param {number | null} depth */
export const expandTo = (viewer, depth) => viewer.update({ depth, open: [], closed: [] });

/** A menu that follows the view.
 * @param {Viewer} viewer @param {string} label @param {() => string[][]} options value and text
 * @param {() => string} value @param {(value: string) => void} choose */
function menu(viewer, label, options, value, choose) {
  const select = el("select", { "aria-label": label });
  select.addEventListener("change", () => choose(select.value));
  let shown = "";
  viewer.listen(() => {
    const wanted = options();
    if (String(wanted) !== shown)
      fill(
        select,
        wanted.map(([key, text]) => el("option", { value: key }, text)),
      );
    shown = String(wanted);
    select.value = value();
  });
  return select;
}

/** @param {Viewer} viewer */
export function createControls(viewer) {
  function depths() {
    const deepest = viewer.remember("deepest", [viewer.stages.size], () =>
      viewer
        .shownStages()
        .flatMap((stage) => viewer.tree(stage).items)
        .reduce((most, { depth }) => Math.max(most, depth), 1),
    );
    const levels = new Set([...Array(deepest - 1).keys(), viewer.view.depth ?? 0]);
    levels.delete(ALL_LEVELS);
    return [
      ["", "Depth: auto"],
      ...[...levels].map((level) => [String(level), `Depth: ${level}`]),
      [String(ALL_LEVELS), "Depth: all"],
    ];
  }
  const overlays = () => [["", "No overlay"], ...viewer.overlays().map(({ id, title }) => [id, title])];
  const switches = SWITCHES.map(([key, label, title]) => {
    const control = button(label, () => flip(viewer, key), { title });
    viewer.listen(() => control.setAttribute("aria-pressed", String(viewer.view[key])));
    return control;
  });
  return [
    menu(
      viewer,
      "Expand modules",
      depths,
      () => String(viewer.view.depth ?? ""),
      (value) => expandTo(viewer, value ? Number(value) : null),
    ),
    ...switches,
    menu(
      viewer,
      "Overlay",
      overlays,
      () => viewer.view.overlay,
      (overlay) => viewer.update({ overlay }),
    ),
  ];
}
