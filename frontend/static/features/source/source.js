// The Source tab: the lines that the stack traces hold, by file.

import { lineKey, shortFile } from "../../graph/format.js";
import { isGenerated } from "../../graph/lines.js";
import { keepLast } from "../../graph/memo.js";
import { button, el } from "../../ui/dom.js";
import { remark } from "../../ui/parts.js";

/** @import { Frame } from "../../../schema" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Shown } from "../../state/shown.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature } from "../../ui/feature.js" */
/** @typedef {{ key: string, frame: Frame, counts: number[] }} Line */

/** @type {Map<string, boolean>} */
const unfolded = new Map();

/** @param {Ancestry} ancestry @param {Stage[]} stages @returns {Line[]} the author's lines first, in the order of their files */
function linesOf(ancestry, stages) {
  /** @type {Map<string, Line>} */
  const lines = new Map();
  stages.forEach((stage, side) => {
    for (const [stack, users] of Map.groupBy(stage.nodes, (node) => ancestry.lines.frames(stage, node))) {
      const frames = stack.filter((frame) => !isGenerated(frame));
      for (const [key, frame] of new Map(frames.map((one) => [lineKey(one), one]))) {
        const line = lines.get(key) ?? { key, frame, counts: stages.map(() => 0) };
        line.counts[side] += users.length;
        lines.set(key, line);
      }
    }
  });
  return [...lines.values()].sort((a, b) => Number(a.frame.internal) - Number(b.frame.internal));
}

/** @param {ViewStore} store @param {string[]} titles of the stages on screen
 * @param {string} file @param {Line[]} lines @param {Set<string>} current @param {boolean} open */
function fileBlock(store, titles, file, lines, current, open) {
  const rows = lines
    .toSorted((a, b) => a.frame.line - b.frame.line)
    .map(({ key, frame, counts }) => {
      const content = [
        el("span", { class: "muted number" }, String(frame.line)),
        el("code", { title: frame.code }, frame.code || `in ${frame.function}`),
        el("span", { class: "muted number", title: `Nodes in ${titles.join(" and ")}` }, counts.join(" → ")),
      ];
      const attributes = { class: current.has(key) ? "line picked" : "line", "data-key": key };
      return button(
        content,
        ({ shiftKey }) => store.pick([{ kind: "line", value: key }], { add: shiftKey }),
        attributes,
      );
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

/** @type {(ancestry: Ancestry, version: number, ...stages: Stage[]) => Line[]} */
const linesOnScreen = keepLast((ancestry, _version, ...stages) => linesOf(ancestry, stages.filter(Boolean)));

/** @param {ViewStore} store @param {Shown} shown @param {Documents} documents */
function sourceTab(store, shown, { ancestry, version }) {
  const stages = shown.stages();
  const lines = linesOnScreen(ancestry, version, stages[0], stages[1]);
  if (!lines.length) return [remark("This file holds no stack traces.")];
  const { picks } = store.view;
  const own = picks.some(({ kind }) => kind === "node") ? shown.trace().picked : [];
  const frames = own.flatMap(([stage, id]) => {
    const theirs = ancestry.lines.theirs(stage, stage.node(id)).map(({ line }) => line);
    return theirs.length ? theirs : ancestry.lines.of(stage, stage.node(id));
  });
  const current = new Set([
    ...picks.flatMap(({ kind, value }) => (kind === "line" ? value : [])),
    ...frames.map(lineKey),
  ]);
  const files = [...Map.groupBy(lines, ({ frame }) => shortFile(frame.file))];
  return files.map(([file, held]) =>
    fileBlock(
      store,
      stages.map(({ title }) => title),
      file,
      held,
      current,
      !held[0].frame.internal || lines[0].frame.internal,
    ),
  );
}

/** @type {Feature} */
export const source = {
  start: ({ store, shown, documents }) => ({
    tab: { id: "source", title: "Source", content: () => sourceTab(store, shown, documents) },
  }),
};
