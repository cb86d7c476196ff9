// What lowering did: a table of changes by op, and an overlay of each node's fate.
import { el } from "../dom.js";
import { isOp } from "../graph/fate.js";
import { clipped, opName } from "../graph/format.js";
import { secondExport } from "./differences.js";
import { remark } from "./parts.js";
import { sortableTable } from "./table.js";

/** @import { Node } from "../../schema" */
/** @import { Fate, Fates } from "../graph/fate.js" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Feature } from "../viewer/features.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
/** @typedef {{ key: string, op: string, fate: Fate, outcome: string, stage: Stage, nodes: Node[] }} Change */

/** @type {Record<Fate, string>} */
const TONES = {
  kept: "neutral",
  folded: "neutral",
  decomposed: "purple",
  removed: "red",
  created: "teal",
  unknown: "amber",
};

/** @param {Fates} fates @param {Node} node @param {Fate} fate */
function outcomeOf(fates, node, fate) {
  const pass = fates.pass.get(node);
  const ops = [...new Set(fates.became.get(node)?.filter(isOp).map(opName))];
  if (fate === "decomposed") return ops.join(", ");
  if (fate === "kept") return ops[0] && ops[0] !== opName(node) ? `as ${ops[0]}` : "";
  if (fate === "folded") return "into another op";
  return pass ? `by ${pass}` : "";
}

/** @param {Viewer} viewer @returns {Change[]} the commonest first, and ops that were kept last */
function changesOf(viewer) {
  const fates = viewer.fates();
  return viewer.remember("changes", [fates], () => {
    /** @type {Map<string, Change>} */
    const rows = new Map();
    for (const stage of fates ? [fates.earlier, fates.later] : []) {
      for (const node of stage.nodes) {
        const fate = fates?.of.get(node) ?? "unknown";
        const noOrigin = fate === "created" || fate === "unknown";
        if (!fates || (stage === fates.later ? !noOrigin : !isOp(node) && fate !== "removed")) continue;
        const [op, outcome] = [isOp(node) ? opName(node) : (node.role ?? node.op), outcomeOf(fates, node, fate)];
        const key = `${fate}:${op}:${outcome}`;
        const row = rows.get(key) ?? { key, op, fate, outcome, stage, nodes: [] };
        row.nodes.push(node);
        rows.set(key, row);
      }
    }
    /** @param {Change} change */
    const unchanged = ({ fate }) => Number(TONES[fate] === "neutral");
    return [...rows.values()].sort((a, b) => unchanged(a) - unchanged(b) || b.nodes.length - a.nodes.length);
  });
}

/** @param {Change} change */
function outcomeCell({ fate, outcome }) {
  const word = { decomposed: "became", unknown: "origin unknown" }[/** @type {string} */ (fate)] ?? fate;
  return [
    el("span", { class: `swatch tone-${TONES[fate]}` }),
    `${word} `,
    el("span", { class: fate === "decomposed" ? "mono" : "muted", title: outcome }, clipped(outcome, 60)),
  ];
}

/** @type {Feature} */
export const changesFeature = {
  id: "changes",
  title: "Changes",
  applies: (viewer) => !secondExport(viewer),
  tab(viewer) {
    const fates = viewer.fates();
    if (!fates)
      return [remark("This lists what happened between two stages, once one pane shows a stage made from the other.")];
    const table = sortableTable(
      viewer,
      "What lowering did",
      [
        { title: "Op", sort: ({ op }) => op },
        { title: "Count", sort: ({ nodes }) => nodes.length, numeric: true },
        { title: "Outcome", sort: ({ fate, outcome }) => `${fate} ${outcome}`, cell: outcomeCell },
      ],
      changesOf(viewer),
      ({ key }) => ({ kind: "row", value: key }),
    );
    return [el("h2", {}, `From ${fates.earlier.title} to ${fates.later.title}`), table];
  },
  row(viewer, key) {
    const change = changesOf(viewer).find((row) => row.key === key);
    return change?.nodes.map(({ id }) => [change.stage, id]);
  },
  overlays: (viewer) =>
    secondExport(viewer)
      ? []
      : [
          {
            id: "changes",
            title: "What lowering did",
            legend: Object.entries(TONES).flatMap(([fate, tone]) => (fate === "folded" ? [] : [[tone, fate]])),
            painter: () => ({
              paint(node) {
                const fate = viewer.fates()?.of.get(node);
                return fate
                  ? { tone: TONES[fate], text: fate === "kept" || node.target === "operator.getitem" ? "" : fate }
                  : null;
              },
            }),
          },
        ],
};
