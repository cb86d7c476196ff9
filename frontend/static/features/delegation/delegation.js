// Delegation, as a cost: what was left outside the partitions, why, and which source lines split them.

import { counted, lineKey, overloadName, placeText } from "../../graph/format.js";
import { keepEach } from "../../graph/memo.js";
import { prefixOf } from "../../graph/stage.js";
import { DELEGATE, isBookkeeping, isKernel, MEMORY_VIEW } from "../../graph/targets.js";
import { el } from "../../ui/dom.js";
import { createFlame } from "../../ui/flame.js";
import { remark, section } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";
import { createBackendForm } from "./backend-form.js";
import { coverageTable } from "./coverage.js";

/** @import { Frame, Node } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature, Overlay } from "../../ui/feature.js" */
/** @typedef {{ key: string, nodes: Node[], line?: Frame, gaps: Set<number> }} Row */

const ABOUT_BREAKS =
  "A break is a gap between two partitions in which the line has an op that takes from one and feeds another. " +
  "Lines can share a gap, and a gap can be empty, so the column need not add up.";

/** Whether it is a .pte that nothing was joined to. @param {Stage} stage */
const isBare = ({ graph }) => Boolean(graph.program) && !graph.parent;

/** A bare .pte holds no reasons, but every kernel that it calls is outside. @param {Stage} stage @param {Node} node */
const isOutside = (stage, node) => (isBare(stage) ? isKernel(node) : Boolean(node.not_delegated));

/** The ops that a backend took. A delegate call's first input holds their subgraph. */
const insideOf = keepEach((/** @type {Stage} */ stage) => {
  const taken = new Set(stage.nodes.flatMap(({ target, inputs }) => (target === DELEGATE ? inputs[0] : [])));
  return new Set(
    stage.nodes.filter(({ id, op }) => op === "call_function" && taken.has(stage.bodies.get(prefixOf(id))?.id ?? "")),
  );
});

/** A gap is a run of ops between two partitions. A line splits the partitions at each gap that it has an op in.
 * @type {(stage: Stage) => Row[]} */
const rankedRows = keepEach((stage) => {
  const gaps = new Map(Object.entries(stage.graph.derived?.gaps ?? {}));
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const node of stage.nodes) {
    if (!isOutside(stage, node)) continue;
    const gap = gaps.get(node.id);
    const lines = stage.place(node).lines.map((line) => ({ key: `outside-line:${lineKey(line)}`, line }));
    const reason = { key: `outside-op:${node.target}:${node.not_delegated ?? ""}` };
    for (const place of [...(lines.length ? lines : [{ key: "outside-line:" }]), reason]) {
      /** @type {Row} */
      const row = rows.get(place.key) ?? { ...place, nodes: [], gaps: new Set() };
      row.nodes.push(node);
      if (gap) row.gaps.add(gap);
      rows.set(place.key, row);
    }
  }
  return [...rows.values()].sort((a, b) => b.gaps.size - a.gaps.size || b.nodes.length - a.nodes.length);
});

/** ExecuTorch's figures, and each reason why the tables do not add up to them. @param {Stage} stage @returns {Child[]} */
function figures({ graph, nodes, title }) {
  const { partitions = 0, delegated = 0, outside = 0, unpacking = 0 } = graph.delegation ?? {};
  const { partitions_in_branches: inner = 0, outside_in_branches: innerOutside = 0 } = graph.delegation ?? {};
  const inBranches = [
    inner && counted(inner, "partition"),
    innerOutside && `${counted(innerOutside, "op")} left outside`,
  ];
  const views = nodes.filter(({ id, target }) => target === MEMORY_VIEW && !id.includes("/")).length;
  // Only a watched lowering is counted at the moment when ExecuTorch would count it.
  const countedLate = !graph.user_passes && !graph.program && (graph.plan || nodes.some(isBookkeeping));
  const counting = countedLate
    ? "Counted after to_executorch, which adds and removes ops, so get_delegation_info may differ."
    : "These are the figures of ExecuTorch's get_delegation_info.";
  const notes = [
    graph.delegation?.noted
      ? "An ETRecord holds no partitioned graph, so what is outside is counted in kernel calls, from its instructions; get_delegation_info may differ."
      : counting,
    unpacking > 0 && `Of those outside, ${unpacking} only unpack${unpacking === 1 ? "s" : ""} a result (getitem).`,
    views > 0 && `The tables leave out ${counted(views, "view")}, which to_executorch made free of cost.`,
    inner + innerOutside > 0 &&
      `Not counted are branches and loops, which hold ${inBranches.filter(Boolean).join(" and ")}.`,
  ];
  return [
    el("h2", {}, counted(partitions, "partition")),
    el(
      "p",
      { class: "opening" },
      `${title}: ${counted(delegated, "op")} delegated, ${graph.delegation?.noted ? counted(outside, "kernel call") : outside.toLocaleString("en-US")} left outside`,
    ),
    remark(notes.filter(Boolean).join(" ")),
  ];
}

/** @param {Stage} stage @returns {Child[]} */
function figuresOfAFile({ nodes, graph }) {
  const kernels = counted(nodes.filter(isKernel).length, "kernel call");
  return [
    el("h2", {}, counted(nodes.filter(({ target }) => target === DELEGATE).length, "delegate call")),
    el("p", { class: "opening" }, `To ${graph.program?.backends.join(" and ")}, with ${kernels} outside`),
    remark("A .pte holds no reasons and no lines; open it together with its recording to see them."),
  ];
}

/** @param {Row} row @returns {Child[]} */
function lineCell({ line, nodes }) {
  return [
    line ? placeText(line) : "no source",
    line && el("div", { class: "muted" }, line.code),
    el("div", { class: "muted" }, `→ ${[...new Set(nodes.map(overloadName))].join(", ")}`),
  ];
}

/** @param {ViewStore} store @param {Stage} stage @param {Child[]} backends */
function delegationTab(store, stage, backends) {
  const ranked = rankedRows(stage);
  /** @param {Row} row */
  const pick = ({ key }) => /** @type {const} */ ({ kind: "row", value: key });
  /** @param {string} prefix */
  const rows = (prefix) => ranked.filter(({ key }) => key.startsWith(prefix));
  const ops = { title: "Ops", sort: (/** @type {Row} */ { nodes }) => nodes.length, numeric: true };
  const op = { title: "Op", sort: (/** @type {Row} */ { nodes }) => overloadName(nodes[0]) };
  if (isBare(stage)) {
    const mostCalled = rows("outside-op").sort((a, b) => b.nodes.length - a.nodes.length);
    const kernels = sortableTable(store, "Kernels", [op, { ...ops, title: "Calls" }], mostCalled, pick);
    return [el("header", {}, figuresOfAFile(stage)), ranked.length > 0 && section("Kernels", kernels)];
  }
  const lines = sortableTable(
    store,
    "Lines that break partitions",
    [
      {
        title: "Line",
        sort: ({ line }) => (line ? placeText(line) : "no source"),
        cell: lineCell,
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
    [op, ops, { title: "Why", sort: ({ nodes }) => nodes[0].not_delegated ?? "" }],
    rows("outside-op"),
    pick,
  );
  return [
    el("header", {}, figures(stage)),
    ...backends,
    ranked.length > 0 && section("Lines that break partitions", lines, remark(ABOUT_BREAKS)),
    ranked.length > 0 && section("Why ops were left out", reasons),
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
      ["amber", "unknown: only part of its origin is delegated"],
    ],
    painter(stage) {
      const across = ancestry.crossing(stage, partitioned);
      const inside = insideOf(partitioned);
      const isApart = ancestry.fork(stage, partitioned);
      return {
        paint(node) {
          const results = node.op === "call_function" ? across(node.id).map((id) => partitioned.node(id)) : [];
          const isTaken = results.some((result) => inside.has(result));
          if (!results.some((result) => isOutside(partitioned, result)))
            return isTaken ? { tone: "teal", text: "" } : null;
          if (!isTaken) return { tone: "red", text: "outside" };
          return isApart ? { tone: "amber", text: "unknown" } : { tone: "red", text: "partly outside" };
        },
      };
    },
  };
}

/** @type {Feature} */
export const delegation = {
  start({ store, shown, jobs, documents }) {
    const form = createBackendForm({ store, jobs, shown });
    const flame = createFlame({ store, documents }, "delegation", {
      basis: () => shown.holder("partitions"),
      pieces() {
        const stage = shown.holder("partitions");
        return (
          stage?.nodes.flatMap((it) => (isOutside(stage, it) ? { amount: 1, places: [[stage, it.id]] } : [])) ?? []
        );
      },
      write: (count) => counted(count, "op"),
      about: "Ops outside by",
    });
    return {
      tab: {
        id: "delegation",
        title: "Delegation",
        under: "Cost",
        overlay: () => (shown.holder("partitions") ? "delegation" : ""),
        applies: () => shown.promising("partitions").length > 0,
        content() {
          const stage = shown.holder("partitions");
          const about = "See what a backend takes, and why it leaves the rest.";
          const coverage = coverageTable({ store, jobs, shown, documents }, stage);
          if (!stage) return [remark(about), coverage, form(false)];
          return delegationTab(store, stage, [flame.content(), coverage, form(true)]);
        },
      },
      overlays() {
        const stage = shown.holder("partitions");
        return stage ? [delegationOverlay(documents.ancestry, stage)] : [];
      },
      gutter() {
        const stage = shown.holder("partitions");
        const rows = stage ? rankedRows(stage) : [];
        const cells = rows.flatMap(({ line, nodes, gaps }) => {
          const title = `${counted(nodes.length, "op")} left outside, in ${counted(gaps.size, "gap")} between partitions`;
          return line
            ? [/** @type {const} */ ([lineKey(line), { text: String(nodes.length), tone: "red", title }])]
            : [];
        });
        const inUse = [store.view.tab, store.view.overlay].includes("delegation");
        return cells.length ? { title: "outside", cells: new Map(cells), inUse } : undefined;
      },
      row(key) {
        if (key.startsWith("flame:")) return flame.row(key);
        const stage = shown.holder("partitions");
        return (
          stage &&
          rankedRows(stage)
            .find((row) => row.key === key)
            ?.nodes.map(({ id }) => [stage, id])
        );
      },
    };
  },
};
