// The calls that lead to the selection, and the module that it is in.

import { calledName, callsOf } from "../graph/calls.js";
import { shortFile } from "../graph/files.js";
import { placeText } from "../graph/format.js";
import { button, el, refiller } from "../ui/dom.js";

/** @import { Frame } from "../../schema" */
/** @import { Owners } from "../state/open.js" */

const MOST_CALLS = 3;

/** @param {Pick<Owners, "store" | "shown" | "documents">} owners */
export function createTrail({ store, shown, documents }) {
  const element = el("nav", { class: "trail", "aria-label": "Call stack" });
  const refill = refiller(element);
  /** @param {Frame} frame @param {number} at */
  function call(frame, at) {
    const name = at ? calledName(frame) : placeText(frame);
    const title = `${placeText(frame)}: ${frame.code}`;
    return button(name, () => store.update({ file: shortFile(frame.file) }, { step: true, reveal: true }), {
      class: "quiet",
      title,
    });
  }
  function update() {
    const [[stage, id] = []] = shown.spotlight().picked;
    const calls = stage && id ? callsOf(documents.ancestry, stage, id) : [];
    const module = stage && id ? stage.node(id).module : "";
    refill([calls.map(placeText), module], () => {
      const all = calls.map(call);
      const skipped = calls.slice(1, 1 - MOST_CALLS).map((it) => it.function);
      const more = el("span", { class: "between", title: skipped.join("\n") }, "…");
      const parts = skipped.length ? [all[0], more, ...all.slice(1 - MOST_CALLS)] : all;
      return [
        ...parts.flatMap((part, at) => [at > 0 && el("span", { class: "between", "aria-hidden": "true" }, "›"), part]),
        module && el("span", { class: "layer", title: module }, module),
      ];
    });
  }
  return { element, update };
}
