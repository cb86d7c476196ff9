// Puts the viewer's page together.
import { modelPage, ROOT } from "../api.js";
import { el, fill } from "../dom.js";
import { createExportMenu } from "../export/menu.js";
import { createPanel } from "../panel/panel.js";
import { Address } from "./address.js";
import { createControls } from "./controls.js";
import { createDivider } from "./divider.js";
import { FEATURES } from "./features.js";
import { createKeyboard } from "./keyboard.js";
import { Panes } from "./panes.js";
import { createSearch } from "./search-box.js";
import { shareButton } from "./share.js";
import { createStatus } from "./status.js";
import { Viewer } from "./viewer.js";

/** @import { Model } from "../../schema" */
/** @import { Supply } from "../api.js" */

/** @param {Model} model */
function modelName({ id, name, siblings }) {
  if (!siblings.length || !ROOT) return el("h1", { title: name }, name);
  const options = siblings.map((other) => el("option", { value: other.id, selected: other.id === id }, other.name));
  const chooser = el(
    "select",
    { "aria-label": "Model in this archive", onchange: (event) => location.assign(modelPage(event.target.value)) },
    options,
  );
  return el("h1", {}, chooser);
}

/** @param {Supply} supply @param {Model} model @param {string} fragment @returns {Viewer} */
export function showViewer(supply, model, fragment) {
  const viewer = new Viewer(supply, model, FEATURES);
  const panes = new Panes(viewer);
  const panel = createPanel(viewer);
  const status = createStatus(viewer);
  const address = new Address(viewer, panes);
  const divider = createDivider("Width of the graphs", 74, (share) => {
    main.style.gridTemplateColumns = `${share}fr auto ${100 - share}fr`;
  });
  const main = el("main", { class: "workspace" }, panes.element, divider, panel);
  const search = createSearch(viewer);
  const brand = el(ROOT ? "a" : "span", { class: "brand", href: ROOT?.href }, "fromnode");
  const header = el(
    "header",
    { class: "top" },
    brand,
    modelName(model),
    search.element,
    el("span", { class: "spacer" }),
    createControls(viewer),
    createExportMenu(viewer, panes, address),
    createKeyboard(viewer, panes, search),
    shareButton(viewer, address),
  );
  document.title = `${model.name} · fromnode`;
  document.body.className = "viewer";
  fill(document.body, header, main, status);
  address.open(fragment);
  viewer.follow();
  return viewer;
}
