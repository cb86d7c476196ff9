// Small pieces that several tabs of the sidebar use.

import { nodePick } from "../state/link.js";
import { button, el } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { ViewStore } from "../state/store.js" */

const LONGEST_LIST = 30;

/** @param {string} title @param {(Child | Child[])[]} content */
export const section = (title, ...content) => el("section", { "data-section": title }, el("h3", {}, title), ...content);

/** @param {(Child | Child[])[]} content */
export const remark = (...content) => el("p", { class: "muted" }, ...content);

/** A long path breaks after a dot or a bracket rather than inside a word. @param {string} text */
export function breakable(text) {
  const parts = text
    .split(/(\S{24,})/)
    .flatMap((part, index) => (index % 2 ? part.split(/(?<=[.(])(?=[^\d)])/) : part));
  return parts.flatMap((part) => [part, el("wbr")]);
}

/** Commands stand between backticks in a sentence. @param {string} text */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).flatMap((part, index) => (index % 2 ? el("code", {}, part) : breakable(part)));

/** @param {ViewStore} store @param {Stage} stage @param {string} id @param {string} [label] */
export function nodeButton(store, stage, id, label = stage.label(id)) {
  return button(label, () => store.pick([nodePick(stage.id, id)]), { class: "link mono" });
}

/** @template T @param {T[]} entries @param {(entry: T) => Child[]} content */
export function list(entries, content, longest = LONGEST_LIST) {
  const shown = entries.slice(0, longest).map((entry) => el("li", {}, content(entry)));
  const rest = entries.length - shown.length;
  return el(
    "ul",
    { class: "plain" },
    shown,
    rest > 0 && el("li", { class: "muted" }, `and ${rest.toLocaleString("en-US")} more`),
  );
}

/** @param {[string, Child | Child[]][]} rows Those with nothing to show are left out. */
export function facts(rows) {
  return el(
    "dl",
    {},
    rows.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );
}
