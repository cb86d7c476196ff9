// The Differences tab, for two exports of one model. Its pairs are matches, never provenance.
import { el } from "../dom.js";
import { opName } from "../graph/format.js";
import { nodePick } from "../view/link.js";
import { remark } from "./parts.js";
import { sortableTable } from "./table.js";

/** @import { Node } from "../../schema" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Feature } from "../viewer/features.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
/** @typedef {{ stage: Stage, node: Node, kind: "added" | "removed" | "changed", detail: string }} Difference */

const TONES = { added: "teal", removed: "red", changed: "amber" };

/** @param {Viewer} viewer */
export const secondExport = (viewer) => [...viewer.stages.values()].find(({ graph }) => graph.matches);

/** @param {Viewer} viewer @returns {Map<Node, Difference>} a changed node stands under both of its selves */
function differences(viewer) {
  const second = secondExport(viewer);
  const first = second && viewer.ancestry.parent(second);
  return viewer.remember("differences", [first, second], () => {
    /** @type {Map<Node, Difference>} */
    const found = new Map();
    if (!first || !second) return found;
    for (const node of second.nodes)
      if (!second.linksByNode.has(node.id)) found.set(node, { stage: second, node, kind: "added", detail: "" });
    for (const node of first.nodes)
      if (!second.linksByOrigin.has(node.id)) found.set(node, { stage: first, node, kind: "removed", detail: "" });
    for (const { node: id, other, changed } of second.graph.matches ?? []) {
      if (!changed.length) continue;
      /** @type {Difference} */
      const difference = { stage: second, node: second.node(id), kind: "changed", detail: changed.join(", ") };
      found.set(difference.node, difference).set(first.node(other), difference);
    }
    return found;
  });
}

/** @param {Viewer} viewer */
export function differenceCounts(viewer) {
  const all = [...new Set(differences(viewer).values())];
  return Object.keys(TONES)
    .map((kind) => `${all.filter((one) => one.kind === kind).length} ${kind}`)
    .join(" · ");
}

/** @type {Feature} */
export const differencesFeature = {
  id: "differences",
  title: "Differences",
  applies: (viewer) => Boolean(secondExport(viewer)),
  tab(viewer) {
    const table = sortableTable(
      viewer,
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
          cell: ({ kind, detail }) => [el("span", { class: `swatch tone-${TONES[kind]}` }), `${kind} ${detail}`],
        },
      ],
      [...new Set(differences(viewer).values())],
      ({ stage, node }) => nodePick(stage.id, node.id),
    );
    const about = remark("Nodes are matched by module, op and order. A match is a likeness, not provenance.");
    return [el("header", {}, el("h2", {}, differenceCounts(viewer)), about), table];
  },
  overlays(viewer) {
    /** @param {Node} node */
    function paint(node) {
      const kind = differences(viewer).get(node)?.kind;
      return kind ? { tone: TONES[kind], text: kind } : null;
    }
    /** @type {[string, string][]} */
    const legend = Object.entries(TONES).map(([kind, tone]) => [tone, kind]);
    return secondExport(viewer)
      ? [{ id: "differences", title: "Differences", legend, painter: () => ({ paint }) }]
      : [];
  },
};
