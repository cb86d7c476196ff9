// The Differences tab, for two exports of one model. Its pairs are matches, never provenance.

import { opName } from "../../graph/format.js";
import { keepLast } from "../../graph/memo.js";
import { nodePick } from "../../state/link.js";
import { el } from "../../ui/dom.js";
import { remark } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";

/** @import { Node } from "../../../schema" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature, Overlay } from "../../ui/feature.js" */
/** @typedef {{ stage: Stage, node: Node, kind: "added" | "removed" | "changed", detail: string, wiring?: string }} Difference */

const TONES = { added: "teal", removed: "red", changed: "amber" };

/** @param {Stage} second @param {Node} node @param {Node} old its match in the first export */
function rewiring(second, node, old) {
  const before = old.inputs.map((id) => second.linksByOrigin.get(id)?.[0].node);
  if (before.length === node.inputs.length && node.inputs.every((id) => before.includes(id))) {
    return before.length === 2 ? "Its inputs are swapped." : "Its inputs are in another order.";
  }
  const gained = node.inputs.filter((id) => !before.includes(id)).join(" and ");
  const lost = old.inputs.filter((_, index) => !node.inputs.includes(before[index] ?? "")).join(" and ");
  if (gained && lost) return `It takes ${gained} where it took ${lost}.`;
  return gained ? `It also takes ${gained}.` : `It no longer takes ${lost}.`;
}

/** A changed node stands under both of its selves. */
const differencesOf = keepLast((/** @type {Stage | undefined} */ first, /** @type {Stage | undefined} */ second) => {
  /** @type {Map<Node, Difference>} */
  const found = new Map();
  if (!first || !second) return found;
  for (const node of second.nodes)
    if (!second.linksByNode.has(node.id)) found.set(node, { stage: second, node, kind: "added", detail: "" });
  for (const node of first.nodes)
    if (!second.linksByOrigin.has(node.id)) found.set(node, { stage: first, node, kind: "removed", detail: "" });
  for (const { node: id, other, changed } of second.graph.matches ?? []) {
    if (!changed.length) continue;
    const [node, old] = [second.node(id), first.node(other)];
    const wiring = changed.includes("inputs") ? rewiring(second, node, old) : undefined;
    /** @type {Difference} */
    const difference = { stage: second, node, kind: "changed", detail: changed.join(", "), wiring };
    found.set(node, difference).set(old, difference);
  }
  return found;
});

/** @param {Map<Node, Difference>} found */
function differenceCounts(found) {
  const all = [...new Set(found.values())];
  return Object.keys(TONES)
    .map((kind) => `${all.filter((one) => one.kind === kind).length} ${kind}`)
    .join(" · ");
}

/** @param {ViewStore} store @param {Map<Node, Difference>} found */
function differencesTab(store, found) {
  const table = sortableTable(
    store,
    "Differences",
    [
      {
        title: "Op",
        sort: ({ node }) => node.module,
        cell: ({ node }) => [opName(node), el("div", { class: "muted" }, node.module)],
      },
      {
        title: "What",
        sort: ({ kind }) => kind,
        cell: ({ kind, detail, wiring }) => [
          el("span", { class: `swatch tone-${TONES[kind]}` }),
          `${kind} ${detail}`,
          wiring && el("div", { class: "muted" }, wiring),
        ],
      },
    ],
    [...new Set(found.values())],
    ({ stage, node }) => nodePick(stage.id, node.id),
  );
  const about = remark("Nodes are matched by module, op and order. A match is a likeness, not provenance.");
  return [el("header", {}, el("h2", {}, differenceCounts(found)), about), table];
}

/** @param {Map<Node, Difference>} found @returns {Overlay} */
function differencesOverlay(found) {
  /** @param {Node} node */
  function paint(node) {
    const kind = found.get(node)?.kind;
    return kind ? { tone: TONES[kind], text: kind } : null;
  }
  /** @type {[string, string][]} */
  const legend = Object.entries(TONES).map(([kind, tone]) => [tone, kind]);
  return { id: "differences", title: "Differences", legend, painter: () => ({ paint }) };
}

/** @type {Feature} */
export const differences = {
  firstView: ({ stages }) =>
    stages.some(({ holds }) => holds?.includes("matches")) ? { tab: "differences", overlay: "differences" } : undefined,
  start({ store, shown, documents }) {
    const applies = () => Boolean(shown.holder("matches"));
    function found() {
      const second = shown.holder("matches");
      return differencesOf(second && documents.ancestry.parent(second), second);
    }
    return {
      tab: {
        id: "differences",
        title: "Differences",
        group: "trace",
        applies,
        content: () => differencesTab(store, found()),
      },
      overlays: () => (applies() ? [differencesOverlay(found())] : []),
      summary: () => (applies() ? differenceCounts(found()) : ""),
    };
  },
};
