// The Delegation tab: what was left outside the partitions, why, and which source lines split them.
import { el } from "../dom.js";
import { counted, opName, placeText } from "../graph/format.js";
import { lineKey } from "../viewer/trace.js";
import { canHave, invitation } from "./on-demand.js";
import { remark, section } from "./parts.js";
import { sortableTable } from "./table.js";

/** @import { Frame, Node } from "../../schema" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Feature } from "../viewer/features.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
/** @typedef {{ key: string, nodes: Node[], line?: Frame, gaps: Set<number> }} Row */

const DELEGATE = "higher_order.executorch_call_delegate";

/** @param {Node} node */
const isInside = ({ id, op }) => op === "call_function" && /(^|\/)lowered_module_\d+\//.test(id);

/** @param {Viewer} viewer */
function delegatedStage(viewer) {
  const stages = [...viewer.stages.values()].filter(({ owner }) => !owner);
  return viewer.remember("delegated", [stages.length], () =>
    stages.findLast(({ id, nodes }) => id === "delegated" || nodes.some(({ target }) => target === DELEGATE)),
  );
}

/** A gap is a run of ops between two partitions. A line splits the partitions at each gap that it has an op in.
 * @param {Viewer} viewer @param {Stage} stage */
function report(viewer, stage) {
  return viewer.remember("delegation", [stage], () => {
    const partitions = stage.nodes.filter(({ target }) => target === DELEGATE).length;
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
      inside: stage.nodes.filter(isInside).length,
      outside: stage.nodes.filter((node) => node.not_delegated).length,
    };
  });
}

/** @type {Feature} */
export const delegationFeature = {
  id: "delegation",
  title: "Delegation",
  applies: (viewer) => canHave(viewer, "delegated") || Boolean(delegatedStage(viewer)),
  tab(viewer) {
    const stage = delegatedStage(viewer);
    if (!stage)
      return invitation(
        viewer,
        "delegated",
        "See what XNNPACK takes, and why it leaves the rest.",
        "Partition for XNNPACK",
      );
    const { partitions, ranked, inside, outside } = report(viewer, stage);
    /** @param {Row} row */
    const pick = ({ key }) => /** @type {const} */ ({ kind: "row", value: key });
    /** @param {string} prefix */
    const rows = (prefix) => ranked.filter(({ key }) => key.startsWith(prefix));
    const ops = { title: "Ops", sort: (/** @type {Row} */ { nodes }) => nodes.length, numeric: true };
    const lines = sortableTable(
      viewer,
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
      viewer,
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
        remark(`${counted(inside, "op")} delegated, ${outside} left outside`),
      ),
      outside > 0 && section("Lines that break partitions", lines),
      outside > 0 && section("Why ops were left out", reasons),
    ];
  },
  row(viewer, key) {
    const stage = key.startsWith("outside-") && delegatedStage(viewer);
    return stage
      ? report(viewer, stage)
          .ranked.find((row) => row.key === key)
          ?.nodes.map(({ id }) => [stage, id])
      : undefined;
  },
  overlays(viewer) {
    const stage = delegatedStage(viewer);
    if (!stage) return [];
    /** @param {Stage} shown */
    function painter(shown) {
      const across = viewer.ancestry.crossing(shown, /** @type {Stage} */ (stage));
      /** @param {Node} node */
      function paint(node) {
        const results = node.op === "call_function" ? across(node.id).flatMap((id) => stage?.byId.get(id) ?? []) : [];
        if (results.some((result) => result.not_delegated)) return { tone: "red", text: "outside" };
        return results.some(isInside) ? { tone: "teal", text: "" } : null;
      }
      return { paint };
    }
    return [
      {
        id: "delegation",
        title: "Delegation",
        legend: [
          ["teal", "delegated"],
          ["red", "left outside"],
        ],
        painter,
      },
    ];
  },
};
