// A sortable table whose rows select nodes.
import { button, el, fill } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { ViewStore } from "../state/store.js" */
/** @template Row
 * @typedef {{ title: string, sort: (row: Row) => number | string, cell?: (row: Row) => Child | Child[], numeric?: boolean }} Column */

const PAGE = 200;

/** How many rows of each table are drawn. @type {Map<string, number>} */
const lengths = new Map();

/** @param {number | string} a @param {number | string} b */
const compare = (a, b) =>
  typeof a === "string"
    ? a.localeCompare(String(b), "en", { numeric: true })
    : Number(a > Number(b)) - Number(a < Number(b));

/** @template Row
 * @param {ViewStore} store @param {string} name @param {Column<Row>[]} columns @param {Row[]} rows in their first order
 * @param {(row: Row) => import("../state/link.js").Pick} pickOf @param {number} [first] How many rows show at first. */
export function sortableTable(store, name, columns, rows, pickOf, first = PAGE) {
  const isOwn = (/** @type {string} */ it) => it.replace(/^\d+,\w+,/, "") === name;
  const [column = "-1", way] = store.view.sort.find(isOwn)?.split(",") ?? [];
  const order = { column: Number(column), descending: way === "down", shown: lengths.get(name) ?? first };
  const picked = new Set(store.view.picks.map(({ kind, value }) => `${kind} ${value}`));
  const table = el("table", { "aria-label": name });

  /** @param {Column<Row>} column @param {number} index */
  function heading({ title, numeric }, index) {
    const direction = order.column === index && (order.descending ? "descending" : "ascending");
    function sort() {
      const way = (direction ? !order.descending : numeric) ? "down" : "up";
      store.update({ sort: [...store.view.sort.filter((it) => !isOwn(it)), `${index},${way},${name}`] });
    }
    return el(
      "th",
      { "aria-sort": direction, class: numeric && "number" },
      button(title, sort, { class: "quiet", "data-key": `sort ${name} ${index}` }),
    );
  }

  /** @param {Row} row */
  function line(row) {
    const pick = pickOf(row);
    const key = `${pick.kind} ${pick.value}`;
    const cells = columns.map(({ cell, sort, numeric }, index) => {
      const content = cell?.(row) ?? sort(row).toLocaleString("en-US");
      const link = el("button", { type: "button", class: "link mono", "data-key": key }, index ? [] : content);
      return el("td", { class: numeric && "number" }, index ? content : link);
    });
    return el(
      "tr",
      { class: picked.has(key) && "picked", onclick: (event) => store.pick([pick], { add: event.shiftKey }) },
      cells,
    );
  }

  function draw() {
    const key = columns[order.column]?.sort;
    const sorted = key ? rows.toSorted((a, b) => compare(key(a), key(b)) * (order.descending ? -1 : 1)) : rows;
    // A link's row has to show, wherever it stands.
    const chosen = picked.size ? sorted.findIndex((row) => picked.has(`${pickOf(row).kind} ${pickOf(row).value}`)) : -1;
    order.shown = Math.max(order.shown, Math.min(chosen + 1, PAGE));
    function showMore() {
      order.shown += PAGE;
      lengths.set(name, order.shown);
      draw();
    }
    const rest = rows.length - order.shown;
    const more =
      rest > 0 && el("tr", {}, el("td", { colspan: columns.length }, button(`Show more (${rest} left)`, showMore)));
    fill(
      table,
      el("thead", {}, el("tr", {}, columns.map(heading))),
      el("tbody", {}, sorted.slice(0, order.shown).map(line), more),
    );
  }
  draw();
  return table;
}
