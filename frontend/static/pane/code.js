// Generated code in place of a graph. Each kernel's definition and call is a button.

import { append } from "../graph/stage.js";
import { nodePick } from "../state/link.js";
import { button, el } from "../ui/dom.js";
import { markOf } from "./scene.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Shown } from "../state/shown.js" */
/** @import { Side, ViewStore } from "../state/store.js" */
/** @import { TextEvents, TextView } from "./stage-text.js" */

/** @param {{ store: ViewStore, shown: Shown }} owners @param {Side} side @param {Stage} stage
 * @param {TextEvents} events @returns {TextView} */
export function createCodeView({ store, shown }, side, stage, { hover, scrolled }) {
  const { code = "", kernels = [] } = stage.owner?.graph ?? {};
  const lines = code.split("\n");
  /** @type {Map<string, string[]>} Several calls can share one definition. */
  const spans = new Map();
  for (const { name, lines: ranges } of kernels) for (const range of ranges) append(spans, range.join(), name);
  const ordered = [...spans]
    .map(([key, names]) => ({ range: key.split(",").map(Number), names }))
    .sort((a, b) => a.range[0] - b.range[0]);

  const element = el("div", { class: "code mono", tabindex: 0, role: "group", "aria-label": stage.title });
  element.addEventListener("scroll", scrolled);
  let at = 0;
  const blocks = ordered.map(({ range: [start, end], names }) => {
    /** @param {MouseEvent} event */
    const pick = ({ shiftKey }) =>
      store.pick(
        names.map((name) => nodePick(stage.id, name)),
        { add: shiftKey, from: side },
      );
    const block = button(lines.slice(start, end).join("\n"), pick, {
      "data-node": names[0],
      onpointerenter: () => hover(names),
      onpointerleave: () => hover([]),
    });
    element.append(el("pre", {}, lines.slice(at, start).join("\n")), block);
    at = end;
    return { block, names };
  });
  element.append(el("pre", {}, lines.slice(at).join("\n")));

  function mark() {
    const traced = shown.trace().sides[side];
    const hits = shown.hits(stage);
    for (const { block, names } of blocks) {
      const marks = names.map((name) => markOf(traced, name));
      block.className = `kernel ${marks.find((one) => one !== "plain") ?? "plain"}${names.some((name) => hits.has(name)) ? " found" : ""}`;
    }
  }

  /** @param {string} id */
  const indexOf = (id) => blocks.findIndex(({ names }) => names.includes(id));
  /** @param {number} index */
  const topOf = (index) => blocks[index].block.offsetTop - element.scrollTop;

  /** @type {TextView["reveal"]} */
  function reveal(ids, height = 60, stay = false) {
    const index = blocks.findIndex(({ names }) => names.some((name) => ids.includes(name)));
    if (index < 0) return undefined;
    const inSight = topOf(index) >= 0 && topOf(index) < element.clientHeight;
    if (!stay || !inSight) element.scrollTop += topOf(index) - Math.min(height, element.clientHeight / 2);
    return topOf(index);
  }

  /** @type {TextView["face"]} */
  function face() {
    const { clientWidth: width, clientHeight: height } = element;
    /** @param {number} item */
    const rect = (item) => {
      const top = topOf(item - 1);
      return { left: 0, right: width, top, bottom: top + blocks[item - 1].block.offsetHeight };
    };
    return { width, height, zoom: 1, itemOf: (id) => indexOf(id) + 1, rect };
  }
  return { stage, element, mark, reveal, face, middle: () => undefined, whole: () => code };
}
