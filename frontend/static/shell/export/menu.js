// The Export menu.
import { isWorking } from "../../state/follower.js";
import { request } from "../../state/server.js";
import { button, el, toast } from "../../ui/dom.js";
import { save } from "../../ui/save.js";
import { linksCsv, linksJson } from "./links.js";
import { viewPng, viewSvg } from "./picture.js";

/** @import { SideBySide } from "../../pane/side-by-side.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { JobFollower } from "../../state/follower.js" */
/** @import { Shown } from "../../state/shown.js" */

/** @param {JobFollower} jobs @param {string} route @param {string} link */
export function saveStandalone({ model }, route, link) {
  const query = new URLSearchParams({ view: new URL(link).hash.slice(1) });
  const unfinished = model.stages.filter(isWorking).map(({ title }) => title);
  return save(model.name, ".html", async () => {
    const page = await (await request(`${route}?${query}`)).blob();
    const lacks = `The saved file lacks what is still being made: ${unfinished.join(", ")}. Save it again once that is ready.`;
    if (unfinished.length) toast(lacks, "lasting");
    return page;
  });
}

/** @param {string} name @param {(() => void) | null} standalone @param {SideBySide} panes
 * @param {{ shown: Shown, documents: Documents }} owners @param {() => string[][]} legend of the overlay */
export function createExportMenu(name, standalone, panes, { shown, documents: { ancestry } }, legend) {
  const menu = el(
    "div",
    { id: "export-menu", class: "menu", popover: true, onclick: (event) => event.currentTarget.hidePopover() },
    standalone && button("Standalone HTML", standalone),
    button("View as SVG", () => save(name, ".svg", () => viewSvg(panes, legend()))),
    button("View as PNG", () => save(name, ".png", () => viewPng(panes, legend()))),
    button("Links as JSON", () => save(name, ".links.json", () => linksJson(name, ancestry, shown.inOrder()))),
    button("Links as CSV", () => save(name, ".links.csv", () => linksCsv(ancestry, shown.inOrder()))),
  );
  return [el("button", { type: "button", popovertarget: menu.id }, "Export"), menu];
}
