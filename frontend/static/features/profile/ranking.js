// One of a profile's ranked tables, alone or beside a second profile.
import { clipped } from "../../graph/format.js";
import { el } from "../../ui/dom.js";
import { sortableTable } from "../../ui/table.js";
import { joined, msText, rowsOf } from "./rows.js";

/** @import { Timed } from "../../../schema" */
/** @import { Times } from "../../state/profiles.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Table } from "./rows.js" */
/** @typedef {ReturnType<typeof joined>[number]} Joined */

/** @param {Timed | undefined} time */
function timeCell(time) {
  if (!time) return "";
  const [least, most] = [time.min_ms, time.max_ms].map((ms) => msText(ms ?? time.ms));
  return el("span", { title: least !== most && `From ${least} to ${most} ms over all runs` }, msText(time.ms));
}

/** @param {ViewStore} store @param {Table} table @param {Times} profile @param {Times} [other] */
export function ranking(store, table, profile, other) {
  /** @param {Joined} row */
  const change = (row) => (row.other?.ms ?? 0) - (row.time?.ms ?? 0);
  /** @param {Joined} row */
  const own = ({ time }) => time?.ms ?? 0;
  /** @type {import("../../ui/table.js").Column<Joined>[]} */
  const columns = [
    {
      title: table,
      sort: ({ label }) => label,
      cell: ({ label, detail }) => [label, detail && el("div", { class: "muted detail" }, clipped(detail, 200))],
    },
    { title: other ? "A" : "ms", sort: own, cell: ({ time }) => timeCell(time), numeric: true },
  ];
  if (other) {
    columns.push(
      { title: "B", sort: (row) => row.other?.ms ?? 0, cell: (row) => timeCell(row.other), numeric: true },
      {
        title: "B − A",
        sort: change,
        cell: (row) => `${change(row) < 0 ? "−" : "+"}${msText(Math.abs(change(row)))}`,
        numeric: true,
      },
    );
  } else {
    /** @param {Joined} row */
    const cell = (row) => `${Math.round((100 * own(row)) / (profile.total_ms || 1))}%`;
    columns.push({ title: "Part", sort: own, cell, numeric: true });
  }
  const rows = joined(rowsOf(profile, table), other ? rowsOf(other, table) : []);
  const name = `Time by ${table.toLowerCase()}${other ? ", side by side" : ""}`;
  const made = sortableTable(store, name, columns, rows, ({ pick }) => pick);
  return el("div", { class: "ranking" }, made);
}
