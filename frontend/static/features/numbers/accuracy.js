// An accuracy report: its verdict, a plot in program order, a table and an overlay.

import { figure } from "../../graph/figures.js";
import { nodePick } from "../../state/link.js";
import { button, el, svg } from "../../ui/dom.js";
import { harmTable } from "../../ui/harms.js";
import { remark } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";
import { filesText, measuredOn } from "./measured.js";

/** @import { Numbers, Row } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Trace } from "../../state/trace.js" */
/** @import { Overlay } from "../../ui/feature.js" */

const PLOT = { width: 320, height: 130, left: 38, top: 8, bottom: 18 };
const LEAST_DB = 20;
const HEADINGS = ["SQNR", "MSE", "Max", "Cos"];

/** An exact match has no SQNR. @param {Row} row */
const sqnr = ({ values }) => values[0] ?? Infinity;

/** @param {Row} row @param {number} column */
function text(row, column) {
  const value = row.values[column];
  if (value === null) return column ? "–" : "exact";
  return column === 0 ? value.toFixed(1) : column === 3 ? value.toFixed(3) : value ? value.toExponential(0) : "0";
}

/** @param {ViewStore} store @param {Trace} trace @param {Numbers} report */
function plot(store, trace, { rows, stage }) {
  const finite = rows.map(sqnr).filter(Number.isFinite);
  const high = Math.ceil(finite.reduce((most, value) => Math.max(most, value), 40) / 10) * 10;
  const hasExact = finite.length < rows.length;
  const ceiling = hasExact ? high * 1.2 : high;
  const { width, height, left, top, bottom } = PLOT;
  /** @param {number} index */
  const x = (index) => left + 6 + ((width - left - 12) * index) / Math.max(1, rows.length - 1);
  /** @param {number} value */
  const y = (value) => top + (height - top - bottom) * (1 - Math.max(0, Math.min(ceiling, value)) / ceiling);
  const traced = Object.values(trace.sides).flatMap((side) => (side ? [...side.picked, ...side.counterpart] : []));
  const selected = new Set(traced);
  /** @param {MouseEvent} event */
  function pick({ clientX, currentTarget }) {
    const rect = /** @type {Element} */ (currentTarget).getBoundingClientRect();
    const share = (((clientX - rect.left) / rect.width) * width - x(0)) / (width - left - 12);
    store.pick([nodePick(stage, rows[Math.round(Math.max(0, Math.min(1, share)) * (rows.length - 1))].node)]);
  }
  return svg(
    "svg",
    {
      class: "plot",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "SQNR in program order",
      onclick: pick,
    },
    [0, high / 2, high, ...(hasExact ? [Infinity] : [])].flatMap((level) => [
      svg("path", { class: "rule", d: `M${left} ${y(level)}H${width}` }),
      svg("text", { x: left - 4, y: y(level) + 3, "text-anchor": "end" }, level === Infinity ? "exact" : `${level} dB`),
    ]),
    svg("text", { x: width, y: height - 2, "text-anchor": "end" }, "program order →"),
    svg("path", {
      class: "series",
      d: rows.map((row, index) => `${index ? "L" : "M"}${x(index)} ${y(sqnr(row))}`).join(""),
    }),
    rows.map((row, index) => {
      const kind = selected.has(row.node) ? "picked" : row.drop ? "drop" : rows.length <= 80 && "point";
      return kind && svg("circle", { class: kind, cx: x(index), cy: y(sqnr(row)), r: kind === "point" ? 2 : 4 });
    }),
  );
}

/** @param {ViewStore} store @param {Trace} trace @param {Numbers} report @returns {Child[]} */
export function accuracyReport(store, trace, report) {
  const { rows, stage } = report;
  /** @param {Row | undefined} row @param {string} what */
  const jump = (row, what) =>
    row &&
    button([`${what}: `, el("span", { class: "mono" }, row.node)], () => store.pick([nodePick(stage, row.node)]), {
      class: "jump",
    });
  const broken = rows.find((row) => row.non_finite);
  const table = sortableTable(
    store,
    "Accuracy",
    [
      {
        title: "Node",
        sort: ({ node }) => node,
        cell: (row) => [
          row.node,
          (row.drop || row.non_finite) && el("span", { class: "tag alarm" }, row.non_finite ?? "drop"),
        ],
      },
      ...HEADINGS.map((title, column) => ({
        title,
        numeric: true,
        sort: (/** @type {Row} */ row) => (column ? (row.values[column] ?? 0) : sqnr(row)),
        cell: (/** @type {Row} */ row) =>
          el(
            "span",
            { title: `${report.columns[column]} against ${row.against}: ${row.values[column]}` },
            text(row, column),
          ),
      })),
    ],
    rows,
    ({ node }) => nodePick(stage, node),
  );
  return [
    ...measuredOn(report),
    jump(
      rows.find((row) => row.drop),
      "First large drop",
    ) ?? el("p", { class: "verdict" }, "No large drop"),
    ...(report.outputs ?? [])
      .filter(({ sqnr_db: db = Infinity, non_finite: strange }) => strange || db < LEAST_DB)
      .map(({ output, sqnr_db: db, non_finite: strange }) =>
        el("p", { class: "alarm" }, `Output ${output} is ${strange ?? `at ${db?.toFixed(1)} dB, below ${LEAST_DB}`}`),
      ),
    jump(broken, `First ${broken?.non_finite}`),
    report.harms && report.float_stage && harmTable(store, report.harms, report.float_stage),
    rows.length > 0 ? plot(store, trace, report) : remark("No linked pair holds a tensor."),
    table,
  ];
}

/** @param {Ancestry} ancestry @param {string} id @param {Numbers} report @returns {Overlay[]} */
export function accuracyOverlays(ancestry, id, report) {
  return report.columns.map((title, column) => ({
    id: `numbers:${id}:${column}`,
    title: `${title} (${filesText(report)})`,
    legend: [
      ["teal", "SQNR over 30 dB"],
      ["amber", "20 to 30 dB"],
      ["red", "under 20 dB"],
    ],
    painter(stage) {
      const own = stage.id === report.stage;
      if (!own && stage.id !== ancestry.stages.get(report.stage)?.graph.parent) return null;
      // Where several nodes were compared with one, the first is the op itself.
      const rows = new Map(report.rows.toReversed().map((row) => [own ? row.node : row.against, row]));
      /** @param {Row} row */
      const label = (row) =>
        row.non_finite ??
        (column ? figure(row.values[column] ?? Number.NaN) : row.values[0] === null ? "exact" : `${text(row, 0)} dB`);
      return {
        paint({ id: node }) {
          const row = rows.get(node);
          return row ? { tone: sqnr(row) > 30 ? "teal" : sqnr(row) >= 20 ? "amber" : "red", text: label(row) } : null;
        },
        sum(nodes) {
          const [worst] = nodes.flatMap((node) => rows.get(node.id) ?? []).sort((a, b) => sqnr(a) - sqnr(b) || 0);
          return worst ? `worst ${label(worst)}` : "";
        },
      };
    },
  }));
}
