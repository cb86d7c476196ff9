// Puts one model's page together: header, panes, sidebar and status line, with whatever the features add.
import { SideBySide } from "../pane/side-by-side.js";
import { openModel } from "../state/open.js";
import { NO_ANSWER, ROOT } from "../state/server.js";
import { createDivider } from "../ui/divider.js";
import { button, dropToast, el } from "../ui/dom.js";
import { createViewMenu, overlayMenu } from "./controls.js";
import { createExportMenu, saveStandalone } from "./export/menu.js";
import { selectFirst } from "./first-screen.js";
import { createKeyboard, viewKeys } from "./keyboard.js";
import { checkLinks } from "./link-notice.js";
import { readOnlyButton } from "./session.js";
import { shareButton } from "./share.js";
import { createSidebar, homeAmong, tabFor } from "./sidebar.js";
import { createStatus } from "./status.js";

/** @import { Model } from "../../schema" */
/** @import { Router } from "../state/router.js" */
/** @import { Supply } from "../state/server.js" */
/** @import { Additions, Feature } from "../ui/feature.js" */

// To paint the panes empty would only delay graphs that come this soon.
const GRAPHS_AWAITED_MS = 200;

/** @param {Model} model @param {Router} router */
function modelName({ id, name, siblings }, router) {
  if (!siblings.length || !ROOT) return el("h1", { title: name }, name);
  const options = siblings.map((other) => el("option", { value: other.id, selected: other.id === id }, other.name));
  const chooser = el("select", { "aria-label": "Model in this archive" }, options);
  chooser.addEventListener("change", () => router.goToModel(chooser.value));
  return el("h1", {}, chooser);
}

/** @param {{ supply: Supply, model: Model, router: Router, features: Feature[], savedView?: string }} page
 * @returns {Promise<Additions[]>} what the features have added, once the page is on screen */
export async function showWorkspace({ supply, model, router, features, savedView = "" }) {
  const owners = openModel(supply, model, (key) => added.flatMap(({ row }) => row?.(key) ?? []));
  const { store, shown, jobs, documents } = owners;
  // The graphs travel while the page is being put together.
  documents.load(model);
  const before = [...document.body.children];
  const appeared = new Promise((resolve) => {
    function appear() {
      if (main.isConnected) return;
      for (const old of before) old.remove();
      document.body.className = "has-model";
      document.body.prepend(header, main, status);
      resolve(undefined);
    }
    // Ahead of the panes, which need their sizes.
    store.subscribe(() => documents.version && appear());
    setTimeout(appear, GRAPHS_AWAITED_MS);
  });
  /** @type {Additions[]} */
  const added = features.map(({ start }) => start(owners));
  const overlays = () => added.flatMap((addition) => addition.overlays?.() ?? []);
  const overlay = () => overlays().find(({ id }) => id === store.view.overlay);

  const panes = new SideBySide(owners, {
    painter: (stage) => overlay()?.painter(stage) ?? null,
    footers: (side) => added.flatMap(({ underPane }) => underPane?.(side) ?? []),
    gutters: () => added.flatMap(({ gutter }) => gutter?.() ?? []),
    moved: () => router.cameraMoved(),
    dropped: (what) => dropFromLink([what]),
  });
  const tabs = added.flatMap(({ tab }) => tab ?? []);
  const sidebar = createSidebar(store, tabs);
  store.accompany = (picks, from) => {
    const isWide = ["line", "row"].includes(picks.at(-1)?.kind ?? "");
    return { near: isWide ? panes.whereabouts() : "", ...tabFor(tabs, store.view.tab, picks, from) };
  };
  const divider = createDivider(store, { name: "panel", label: "Width of the graphs" }, (share) => {
    main.style.gridTemplateColumns = `${share}fr auto ${100 - share}fr`;
  });
  const main = el("main", { class: "workspace" }, panes.element, divider, sidebar.element);
  const status = createStatus(store, overlay, overlayMenu(store, overlays), () =>
    added.flatMap(({ summary }) => summary?.() || []),
  );
  const standalone = supply.path ? () => saveStandalone(jobs, `${supply.path}/standalone`, router.link()) : null;
  const dismiss = () => added.some((it) => it.dismiss?.()) || store.pick([]);
  let { picks } = store.view;
  store.subscribe(() => {
    if (picks !== store.view.picks) dropToast("Link copied");
    picks = store.view.picks;
  });
  jobs.subscribe(() => jobs.trouble || dropToast(NO_ANSWER));
  const header = el(
    "header",
    { class: "top" },
    button("Skip to the panel", sidebar.focus, { class: "skip" }),
    el(ROOT ? "a" : "span", { class: "brand", href: ROOT?.href }, "fromnode"),
    modelName(model, router),
    added.map(({ inHeader }) => inHeader),
    el("span", { class: "spacer" }),
    model.access === "reader" && readOnlyButton(),
    createViewMenu(store, shown),
    createExportMenu(model.name, standalone, panes, owners, () => overlay()?.legend ?? []),
    createKeyboard([
      ...added.flatMap(({ keys }) => keys ?? []),
      ...viewKeys(store, shown, panes),
      [["p", "g"], "Go to the side panel, or back to the graphs", (which) => (which ? panes.element : sidebar).focus()],
      [["Escape"], "Close a note, a question or the search, or else clear the selection", dismiss],
    ]),
    shareButton(supply.path, model.access === "member", () => router.link(), standalone),
  );
  const dropFromLink = checkLinks(owners, () => overlays().map(({ id }) => id));

  document.title = `${model.name} · fromnode`;
  function unsaid() {
    const cameras = panes.cameras();
    return cameras && { ...cameras, ...shown.namingProfiles() };
  }
  router.bind(store, unsaid, savedView || `tab=${homeAmong(tabs)?.id}`);
  selectFirst(owners, added);
  jobs.follow();
  addEventListener("pageshow", ({ persisted }) => persisted && jobs.refresh());
  await appeared;
  return added;
}
