// What lowering did: a table of changes by op, and an overlay of each node's outcome.

import { clipped, grouped, opName } from "../../graph/format.js";
import { keepLast } from "../../graph/memo.js";
import { GETITEM, isOp } from "../../graph/targets.js";
import { nodePick } from "../../state/link.js";
import { el } from "../../ui/dom.js";
import { remark } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";

/** @import { Node } from "../../../schema" */
/** @import { Outcome, NodeOutcomes } from "../../graph/outcomes.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature, Overlay } from "../../ui/feature.js" */
/** @typedef {{ key: string, op: string, outcome: Outcome, detail: string, stage: Stage, nodes: Node[] }} Change */

/** @type {Record<Outcome, string>} */
const TONES = {
  kept: "neutral",
  folded: "neutral",
  inlined: "neutral",
  decomposed: "purple",
  removed: "red",
  untraced: "amber",
  created: "teal",
  unknown: "amber",
};

/** @param {NodeOutcomes} outcomes @param {Node} node @param {Outcome} outcome */
function detailOf(outcomes, node, outcome) {
  const pass = outcomes.pass.get(node);
  const ops = [...new Set(outcomes.became.get(node)?.filter(isOp).map(opName))];
  if (outcome === "decomposed") return ops.join(", ");
  if (outcome === "kept") return ops[0] && ops[0] !== opName(node) ? `as ${ops[0]}` : "";
  if (outcome === "folded") return "into another op";
  if (outcome === "inlined") return "as the ops of its body";
  return pass ? `by ${pass}` : "";
}

/** The commonest first, and ops that were kept last. */
const changesOf = keepLast((/** @type {NodeOutcomes} */ outcomes) => {
  /** @type {Map<string, Change>} */
  const rows = new Map();
  for (const stage of [outcomes.earlier, outcomes.later]) {
    for (const node of stage.nodes) {
      const outcome = outcomes.of.get(node) ?? "unknown";
      const noOrigin = outcome === "created" || outcome === "unknown";
      if (stage === outcomes.later ? !noOrigin : !isOp(node) && outcome !== "removed") continue;
      const [op, detail] = [
        node.op.startsWith("call_") ? opName(node) : (node.role ?? node.op),
        detailOf(outcomes, node, outcome),
      ];
      const key = `${outcome}:${op}:${detail}`;
      const row = rows.get(key) ?? { key, op, outcome, detail, stage, nodes: [] };
      row.nodes.push(node);
      rows.set(key, row);
    }
  }
  /** @param {Change} change */
  const unchanged = ({ outcome }) => Number(TONES[outcome] === "neutral");
  return [...rows.values()].sort((a, b) => unchanged(a) - unchanged(b) || b.nodes.length - a.nodes.length);
});

/** @param {Change} change */
function outcomeCell({ outcome, detail }) {
  const word =
    { decomposed: "became", unknown: "origin unknown", untraced: "not known" }[/** @type {string} */ (outcome)] ??
    outcome;
  return [
    el("span", { class: `swatch tone-${TONES[outcome]}` }),
    `${word} `,
    el("span", { class: outcome === "decomposed" ? "mono" : "muted", title: detail }, clipped(detail, 60)),
  ];
}

/** @param {ViewStore} store @param {NodeOutcomes | null} outcomes */
function changesTab(store, outcomes) {
  if (!outcomes)
    return [remark("This lists what happened between two stages, once one pane shows a stage made from the other.")];
  const table = sortableTable(
    store,
    "What lowering did",
    [
      { title: "Op", sort: ({ op }) => op },
      { title: "Count", sort: ({ nodes }) => nodes.length, numeric: true },
      { title: "Outcome", sort: ({ outcome, detail }) => `${outcome} ${detail}`, cell: outcomeCell },
    ],
    changesOf(outcomes),
    ({ key }) => ({ kind: "row", value: key }),
  );
  return [el("h2", {}, `From ${outcomes.earlier.title} to ${outcomes.later.title}`), table];
}

const countsOf = keepLast((/** @type {NodeOutcomes} */ outcomes) => {
  const { earlier, later } = outcomes;
  /** @type {[number, string][]} */
  const parts = [
    [outcomes.count(later, "kept", "decomposed", "inlined"), "traced"],
    [outcomes.count(later, "created"), "created by a pass"],
    [outcomes.count(later, "unknown"), "origin unknown"],
    [outcomes.count(earlier, "removed"), "removed"],
    [outcomes.count(earlier, "untraced"), "not followed"],
  ];
  return parts.flatMap(([count, what]) => (count ? `${grouped(count)} ${what}` : [])).join(" · ");
});

/** @param {() => NodeOutcomes | null} onScreen @returns {Overlay} */
function changesOverlay(onScreen) {
  return {
    id: "changes",
    title: "What lowering did",
    legend: Object.entries(TONES).flatMap(([outcome, tone]) =>
      (tone === "neutral" && outcome !== "kept") || outcome === "untraced" ? [] : [[tone, outcome]],
    ),
    painter() {
      const outcomes = onScreen();
      return {
        paint(node) {
          const outcome = outcomes?.of.get(node);
          const quiet = outcome === "kept" || node.target === GETITEM;
          return outcome
            ? { tone: TONES[outcome], text: quiet ? "" : outcome === "untraced" ? "unknown" : outcome }
            : null;
        },
      };
    },
  };
}

/** @type {Feature} */
export const changes = {
  start({ store, shown }) {
    // Nothing lowered one build into another.
    const applies = () => !shown.isPair() && !shown.isSingle();
    return {
      tab: {
        id: "changes",
        title: "Lowering",
        under: "Changes",
        applies,
        content: () => changesTab(store, shown.outcomes()),
      },
      overlays: () => (applies() ? [changesOverlay(() => shown.outcomes())] : []),
      firstPick() {
        const outcomes = store.view.tab === "findings" ? shown.outcomes() : null;
        const row = outcomes && changesOf(outcomes).find(({ outcome }) => outcome === "decomposed");
        const op = row?.nodes[0] ?? outcomes?.earlier.nodes.find((it) => isOp(it) && outcomes.of.get(it) === "kept");
        return outcomes && op ? { picks: [nodePick(outcomes.earlier.id, op.id)] } : undefined;
      },
      row(key) {
        const outcomes = shown.outcomes();
        const change = outcomes && changesOf(outcomes).find((row) => row.key === key);
        return change?.nodes.map(({ id }) => [change.stage, id]);
      },
      summary() {
        const outcomes = shown.outcomes();
        return outcomes ? countsOf(outcomes) : "";
      },
    };
  },
};
