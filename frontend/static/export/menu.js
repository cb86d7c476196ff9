// The Export menu.
import { request } from "../api.js";
import { button, el, showError } from "../dom.js";
import { linksCsv, linksJson } from "./links.js";
import { viewPng, viewSvg } from "./picture.js";

/** @import { Address } from "../viewer/address.js" */
/** @import { Panes } from "../viewer/panes.js" */
/** @import { Viewer } from "../viewer/viewer.js" */

/** @param {Viewer} viewer @param {string} ending @param {() => Blob | Promise<Blob>} make */
async function save(viewer, ending, make) {
  try {
    const href = URL.createObjectURL(await make());
    el("a", { href, download: viewer.model.name.replace(/\.pt2$/, "") + ending }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showError(error);
  }
}

/** @param {Viewer} viewer @param {Address} address */
export function saveStandalone(viewer, address) {
  const query = new URLSearchParams({ view: new URL(address.link()).hash.slice(1) });
  return save(viewer, ".html", async () => (await request(`${viewer.supply.path}/standalone?${query}`)).blob());
}

/** @param {Viewer} viewer @param {Panes} panes @param {Address} address */
export function createExportMenu(viewer, panes, address) {
  const menu = el(
    "div",
    { id: "export-menu", class: "menu", popover: true, onclick: (event) => event.currentTarget.hidePopover() },
    viewer.supply.path && button("Standalone HTML", () => saveStandalone(viewer, address)),
    button("View as SVG", () => save(viewer, ".svg", () => viewSvg(panes))),
    button("View as PNG", () => save(viewer, ".png", () => viewPng(panes))),
    button("Links as JSON", () => save(viewer, ".links.json", () => linksJson(viewer))),
    button("Links as CSV", () => save(viewer, ".links.csv", () => linksCsv(viewer))),
  );
  return [el("button", { type: "button", popovertarget: menu.id }, "Export"), menu];
}
