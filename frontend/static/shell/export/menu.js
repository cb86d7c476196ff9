// The Export menu.
import { request } from "../../state/server.js";
import { button, el } from "../../ui/dom.js";
import { save } from "../../ui/save.js";
import { linksCsv, linksJson } from "./links.js";
import { viewPng, viewSvg } from "./picture.js";

/** @import { SideBySide } from "../../pane/side-by-side.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { Shown } from "../../state/shown.js" */

/** @param {string} name @param {string} route @param {string} link */
export function saveStandalone(name, route, link) {
  const query = new URLSearchParams({ view: new URL(link).hash.slice(1) });
  return save(name, ".html", async () => (await request(`${route}?${query}`)).blob());
}

/** @param {string} name @param {(() => void) | null} standalone @param {SideBySide} panes
 * @param {{ shown: Shown, documents: Documents }} owners */
export function createExportMenu(name, standalone, panes, { shown, documents: { ancestry } }) {
  const menu = el(
    "div",
    { id: "export-menu", class: "menu", popover: true, onclick: (event) => event.currentTarget.hidePopover() },
    standalone && button("Standalone HTML", standalone),
    button("View as SVG", () => save(name, ".svg", () => viewSvg(panes))),
    button("View as PNG", () => save(name, ".png", () => viewPng(panes))),
    button("Links as JSON", () => save(name, ".links.json", () => linksJson(name, ancestry, shown.inOrder()))),
    button("Links as CSV", () => save(name, ".links.csv", () => linksCsv(ancestry, shown.inOrder()))),
  );
  return [el("button", { type: "button", popovertarget: menu.id }, "Export"), menu];
}
