// A table of the user's own numbers: sums by module and by source line, and an overlay for each column.

import { figure, spread } from "../../graph/figures.js";
import { counted, lineKey, placeText } from "../../graph/format.js";
import { keepEach } from "../../graph/memo.js";
import { el } from "../../ui/dom.js";
import { remark, section } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";

/** @import { Numbers } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Pick } from "../../state/link.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Overlay } from "../../ui/feature.js" */
/** @typedef {{ label: string, pick: Pick, sum: number }} Sum */

/** @param {ViewStore} store @param {Documents} documents @param {Numbers} table @param {number} column
 * @param {Child[]} understood How the table was read. @returns {Child[]} */
export function tableReport(store, { stages }, table, column, understood) {
  const stage = stages.get(table.stage);
  /** @type {Map<string, Sum>[]} */
  const [modules, lines] = [new Map(), new Map()];
  /** @param {Map<string, Sum>} sums @param {string} label @param {Pick} pick @param {number} value */
  const add = (sums, label, pick, value) =>
    sums.set(pick.value, { label, pick, sum: (sums.get(pick.value)?.sum ?? 0) + value });
  let total = 0;
  let counting = 0;
  let isShared = false;
  for (const row of table.rows) {
    const [node, value] = [stage?.byId.get(row.node), row.values[column]];
    if (!stage || !node || value === null) continue;
    total += value;
    counting++;
    for (let at = stage.graph.modules[node.scope ?? -1]; at?.path; at = stage.graph.modules[at.parent ?? -1]) {
      add(modules, at.path, { kind: "module", value: `${stage.id}:${at.path}` }, value);
    }
    if (!stage.graph.modules[node.scope ?? -1]?.path) {
      add(modules, "(top level)", { kind: "module", value: `${stage.id}:` }, value);
    }
    const places = stage.place(node).lines;
    isShared ||= places.length > 1;
    for (const line of places)
      add(lines, placeText(line), { kind: "line", value: lineKey(line) }, value / places.length);
  }
  /** @param {string} title @param {string} heading @param {Map<string, Sum>} sums */
  function sumsBy(title, heading, sums) {
    /** @type {import("../../ui/table.js").Column<Sum>[]} */
    const columns = [
      { title: heading, sort: ({ label }) => label },
      { title: "Sum", sort: ({ sum }) => sum, cell: ({ sum }) => figure(sum), numeric: true },
      {
        title: "Part",
        sort: ({ sum }) => sum,
        cell: ({ sum }) => (total ? `${Math.round((100 * sum) / total)}%` : ""),
        numeric: true,
      },
    ];
    const rows = [...sums.values()].sort((a, b) => b.sum - a.sum);
    return (
      rows.length > 0 &&
      section(
        title,
        sortableTable(store, title, columns, rows, ({ pick }) => pick),
      )
    );
  }
  return [
    el("p", { class: "verdict" }, `${table.columns[column]}: ${figure(total)} over ${counted(counting, "node")}`),
    ...understood,
    sumsBy("By source line", "Line", lines),
    isShared && remark("A node with no line of its own is shared evenly among its origins' lines."),
    sumsBy("By module", "Module", modules),
  ];
}

/** @type {(stage: Stage, table: Numbers, column: number, documents: Documents, version: number) => Map<string, number>} */
const spreadOver = keepEach((stage, table, column, { ancestry }, _version) => spread(ancestry, table, column, stage));

/** @param {Documents} documents @param {string} id @param {Numbers} table @returns {Overlay[]} */
export function tableOverlays(documents, id, table) {
  return table.columns.map((name, column) => ({
    id: `numbers:${id}:${column}`,
    title: `${name} (${table.title})`,
    legend: [
      ["blue", "under a fifth of the largest"],
      ["amber", "up to half"],
      ["red", "over half"],
    ],
    painter(stage) {
      const values = spreadOver(stage, table, column, documents, documents.version);
      const largest = [...values.values()].reduce((most, value) => Math.max(most, Math.abs(value)), 0);
      return {
        paint({ id: node }) {
          const value = values.get(node);
          const share = Math.abs(value ?? 0) / largest;
          return value === undefined
            ? null
            : { tone: share > 0.5 ? "red" : share >= 0.2 ? "amber" : "blue", text: figure(value) };
        },
        sum: (nodes) =>
          nodes.some((node) => values.has(node.id))
            ? `Σ ${figure(nodes.reduce((sum, node) => sum + (values.get(node.id) ?? 0), 0))}`
            : "",
      };
    },
  }));
}
