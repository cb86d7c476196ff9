// The Delegation tab: what was left outside the partitions, why, and which source lines split them.

import { counted, lineKey, opName, placeText } from "../../graph/format.js";
import { keepEach } from "../../graph/memo.js";
import { prefixOf } from "../../graph/stage.js";
import { el } from "../../ui/dom.js";
import { invitation } from "../../ui/invitation.js";
import { remark, section } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";

/** @import { Frame, Node } from "../../../schema" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature, Overlay } from "../../ui/feature.js" */
/** @typedef {{ key: string, nodes: Node[], line?: Frame, gaps: Set<number> }} Row */

const DELEGATE = "higher_order.executorch_call_delegate";

/** A gap is a run of ops between two partitions. A line splits the partitions at each gap that it has an op in. */
const reportOf = keepEach((/** @type {Stage} */ stage) => {
  const calls = stage.nodes.filter(({ target }) => target === DELEGATE);
  const partitions = calls.length;
  // A delegate call's first input holds the subgraph that the backend took.
  const taken = new Set(calls.map(({ inputs }) => inputs[0]));
  const inside = stage.nodes.filter(
    ({ id, op }) => op === "call_function" && taken.has(stage.bodies.get(prefixOf(id))?.id ?? ""),
  );
  /** @type {Map<string, Row>} */
  const rows = new Map();
  let passed = 0;
  for (const node of stage.nodes) {
    if (node.target === DELEGATE) passed++;
    if (!node.not_delegated) continue;
    const line = stage.sourceLine(node);
    for (const key of [
      `outside-line:${line ? lineKey(line) : ""}`,
      `outside-op:${node.target}:${node.not_delegated}`,
    ]) {
      const row = rows.get(key) ?? { key, nodes: [], line, gaps: new Set() };
      row.nodes.push(node);
      if (passed > 0 && passed < partitions) row.gaps.add(passed);
      rows.set(key, row);
    }
  }
  const ranked = [...rows.values()].sort((a, b) => b.gaps.size - a.gaps.size || b.nodes.length - a.nodes.length);
  return {
    partitions,
    ranked,
    inside: new Set(inside),
    outside: stage.nodes.filter((node) => node.not_delegated).length,
  };
});

/** @param {ViewStore} store @param {Stage} stage */
function delegationTab(store, stage) {
  const { partitions, ranked, inside, outside } = reportOf(stage);
  /** @param {Row} row */
  const pick = ({ key }) => /** @type {const} */ ({ kind: "row", value: key });
  /** @param {string} prefix */
  const rows = (prefix) => ranked.filter(({ key }) => key.startsWith(prefix));
  const ops = { title: "Ops", sort: (/** @type {Row} */ { nodes }) => nodes.length, numeric: true };
  const lines = sortableTable(
    store,
    "Lines that break partitions",
    [
      {
        title: "Line",
        sort: ({ line }) => (line ? placeText(line) : "no source"),
        cell: ({ line }) => (line ? [placeText(line), el("div", { class: "muted" }, line.code)] : "no source"),
      },
      { title: "Breaks", sort: ({ gaps }) => gaps.size, numeric: true },
      ops,
    ],
    rows("outside-line"),
    pick,
  );
  const reasons = sortableTable(
    store,
    "Why ops were left out",
    [
      { title: "Op", sort: ({ nodes }) => opName(nodes[0]) },
      ops,
      { title: "Why", sort: ({ nodes }) => nodes[0].not_delegated ?? "" },
    ],
    rows("outside-op"),
    pick,
  );
  return [
    el(
      "header",
      {},
      el("h2", {}, counted(partitions, "partition")),
      remark(`${stage.title}: ${counted(inside.size, "op")} delegated, ${outside} left outside`),
    ),
    outside > 0 && section("Lines that break partitions", lines),
    outside > 0 && section("Why ops were left out", reasons),
  ];
}

/** @param {Ancestry} ancestry @param {Stage} partitioned @returns {Overlay} */
function delegationOverlay(ancestry, partitioned) {
  return {
    id: "delegation",
    title: "Delegation",
    legend: [
      ["teal", "delegated"],
      ["red", "left outside"],
    ],
    painter(stage) {
      const across = ancestry.crossing(stage, partitioned);
      const { inside } = reportOf(partitioned);
      return {
        paint(node) {
          const results = node.op === "call_function" ? across(node.id).map((id) => partitioned.node(id)) : [];
          if (results.some((result) => result.not_delegated)) return { tone: "red", text: "outside" };
          return results.some((result) => inside.has(result)) ? { tone: "teal", text: "" } : null;
        },
      };
    },
  };
}

/** @type {Feature} */
export const delegation = {
  start: ({ store, shown, jobs, documents }) => ({
    tab: {
      id: "delegation",
      title: "Delegation",
      applies: () => jobs.promising("partitions").length > 0,
      content() {
        const stage = shown.holder("partitions");
        const about = "See what a backend takes, and why it leaves the rest.";
        return stage ? delegationTab(store, stage) : invitation({ store, shown, jobs }, "partitions", about);
      },
    },
    overlays() {
      const stage = shown.holder("partitions");
      return stage ? [delegationOverlay(documents.ancestry, stage)] : [];
    },
    row(key) {
      const stage = shown.holder("partitions");
      return (
        stage &&
        reportOf(stage)
          .ranked.find((row) => row.key === key)
          ?.nodes.map(({ id }) => [stage, id])
      );
    },
  }),
};
