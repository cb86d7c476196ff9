// Generated code in place of a graph. Each kernel's definition and call is a button.

import { append } from "../graph/stage.js";
import { nodePick } from "../state/link.js";
import { button, el } from "../ui/dom.js";
import { markOf } from "./scene.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Shown } from "../state/shown.js" */
/** @import { Side, ViewStore } from "../state/store.js" */

/** @param {ViewStore} store @param {Shown} shown @param {Side} side @param {Stage} stage */
export function createCodeView(store, shown, side, stage) {
  const { code = "", kernels = [] } = stage.owner?.graph ?? {};
  const lines = code.split("\n");
  /** @type {Map<string, string[]>} Several calls can share one definition. */
  const spans = new Map();
  for (const { name, lines: ranges } of kernels) for (const range of ranges) append(spans, range.join(), name);
  const ordered = [...spans]
    .map(([key, names]) => ({ range: key.split(",").map(Number), names }))
    .sort((a, b) => a.range[0] - b.range[0]);

  const element = el("div", { class: "code mono", tabindex: 0, role: "group", "aria-label": stage.title });
  let at = 0;
  const blocks = ordered.map(({ range: [start, end], names }) => {
    /** @param {MouseEvent} event */
    const pick = ({ shiftKey }) =>
      store.pick(
        names.map((name) => nodePick(stage.id, name)),
        { add: shiftKey, from: side },
      );
    const block = button(lines.slice(start, end).join("\n"), pick, { "data-node": names[0] });
    element.append(el("pre", {}, lines.slice(at, start).join("\n")), block);
    at = end;
    return { block, names };
  });
  element.append(el("pre", {}, lines.slice(at).join("\n")));

  /** @param {boolean} reveal */
  function mark(reveal) {
    const traced = shown.trace().sides[side];
    const hits = shown.hits(stage);
    for (const { block, names } of blocks) {
      const marks = names.map((name) => markOf(traced, name));
      block.className = `kernel ${marks.find((one) => one !== "plain") ?? "plain"}${names.some((name) => hits.has(name)) ? " found" : ""}`;
    }
    const first = reveal && element.querySelector(".picked, .counterpart");
    if (first instanceof HTMLElement) element.scrollTop = first.offsetTop - 60;
  }
  return { stage, element, mark };
}
