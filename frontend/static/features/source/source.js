// The Source tab: an index of the lines that made nodes, by file. Dropped Python files come in here.

import { lineKey, splitKey } from "../../graph/format.js";
import { sourceIndex } from "../../graph/source-index.js";
import { button, el } from "../../ui/dom.js";
import { remark } from "../../ui/parts.js";
import { takeSources } from "./dropped.js";

/** @import { Line } from "../../graph/source-index.js" */
/** @import { Owners } from "../../state/open.js" */
/** @import { Shown } from "../../state/shown.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @type {Map<string, boolean>} */
const unfolded = new Map();

/** @param {ViewStore} store @param {string[]} titles of the stages on screen
 * @param {string} file @param {Line[]} lines @param {Set<string>} current @param {boolean} open */
function fileBlock(store, titles, file, lines, current, open) {
  const rows = lines.map(({ key, frame, counts }) => {
    const content = [
      el("span", { class: "muted number" }, String(frame.line)),
      el("code", { title: frame.code }, frame.code || `in ${frame.function}`),
      el("span", { class: "muted number", title: `Nodes in ${titles.join(" and ")}` }, counts.join(" → ")),
    ];
    const attributes = { class: current.has(key) ? "line picked" : "line", "data-key": key };
    return button(content, ({ shiftKey }) => store.pick([{ kind: "line", value: key }], { add: shiftKey }), attributes);
  });
  const ontoggle = (/** @type {ToggleEvent} */ { newState }) => unfolded.set(file, newState === "open");
  return el(
    "details",
    { open: unfolded.get(file) ?? open, class: "file", ontoggle },
    el(
      "summary",
      { title: file },
      el("strong", { class: "mono" }, file.split("/").pop()),
      el("span", { class: "muted" }, ` ${file.replace(/[^/]*$/, "")}`),
    ),
    rows,
  );
}

/** @param {ViewStore} store @param {Shown} shown */
function sourceTab(store, shown) {
  const stages = shown.stages();
  const files = [...sourceIndex(stages[0], stages[1])];
  if (!files.length) return [remark("This file holds no stack traces.")];
  const { picks } = store.view;
  const own = picks.some(({ kind }) => kind === "node") ? shown.trace().picked : [];
  const frames = own.flatMap(([stage, id]) => stage.place(stage.node(id)).lines);
  const current = new Set([
    ...picks.flatMap(({ kind, value }) => (kind === "line" ? splitKey(value)[0] : [])),
    ...frames.map(lineKey),
  ]);
  const blocks = files.map(([file, held]) =>
    fileBlock(
      store,
      stages.map(({ title }) => title),
      file,
      held,
      current,
      !held[0].frame.internal || files[0][1][0].frame.internal,
    ),
  );
  return [!shown.hasSourcePane() && button("Open in a pane", () => store.update({ source: "on" })), ...blocks];
}

/** A line or a finding that only another method runs is shown in that method. @param {Owners} owners */
function followLineToItsMethod({ store, shown }) {
  const method = shown.methodOfSelection();
  // It completes the step that selected the line, so Back does not land in between.
  if (method)
    store.update(
      {
        ...shown.switchingTo(method),
        picks: store.view.picks,
        near: store.view.picks[0].kind === "row" ? store.view.near : "",
      },
      { reveal: true },
    );
}

/** @type {Feature} */
export const source = {
  start(owners) {
    const { store, shown, documents, report } = owners;
    const version = () => documents.version + report.version;
    let followed = { picks: store.view.picks, version: version() };
    store.subscribe(() => {
      // A link's line is selected before the stages are here.
      if (followed.picks === store.view.picks && followed.version === version()) return;
      followed = { picks: store.view.picks, version: version() };
      queueMicrotask(() => followLineToItsMethod(owners));
    });
    /** @param {File} file */
    const isPython = ({ name }) => /\.py$/i.test(name);
    return {
      tab: { id: "source", title: "Source", content: () => sourceTab(store, shown) },
      takeFile: (_first, all) => (all.every(isPython) ? takeSources(owners, all) : undefined),
    };
  },
};
