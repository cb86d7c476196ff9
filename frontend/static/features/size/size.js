// Size, as a cost: where the bytes of the .pte are.
import { bytes } from "../../graph/figures.js";
import { lineKey, placeText } from "../../graph/format.js";
import { keepEach } from "../../graph/memo.js";
import { placesInMethod, sizesIn } from "../../state/findings.js";
import { placesAmong } from "../../state/report.js";
import { el } from "../../ui/dom.js";
import { createFlame } from "../../ui/flame.js";
import { breakable, remark, section } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";

/** @import { Node, SizeRow, Sizes } from "../../../schema" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Owners } from "../../state/open.js" */

const ID = "size";
const FIRST_ROWS = 6;
const HEAVY_SHARE = 0.1;
const TABLES = /** @type {const} */ ([
  ["by_weight", "Weight", "By weight"],
  ["by_line", "Line", "By source line"],
  ["by_module", "Module", "By module"],
  ["by_dtype", "Dtype", "By dtype"],
  ["by_delegate", "Delegate", "By delegate"],
]);

/** @param {string} table @param {SizeRow} row */
const keyOf = (table, { line, name }) => `size:${table}:${line ? lineKey(line) : name}`;

/** @param {number} share */
const percent = (share) => (share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);

/** `44.7M`, for a gutter. @param {number} count */
const brief = (count) => bytes(count).replace(/,| |iB/g, "");

/** @param {SizeRow} row @param {number} total */
function nameCell({ name, line, bytes: size, held_in: file }, total) {
  const bar = el("div", { class: "size-bar" });
  bar.style.width = `${(100 * size) / total}%`;
  const below = line ? line.code : file && `in the ${file}`;
  return [...breakable(line ? placeText(line) : name), below && el("div", { class: "muted" }, below), bar];
}

/** @param {Owners} owners @param {Sizes} sizes @param {HTMLElement | null} flame */
function sizeTab({ store }, sizes, flame) {
  const { total } = sizes;
  /** @param {SizeRow} row */
  const sort = (row) => row.bytes;
  const tables = TABLES.map(([table, column, title]) =>
    section(
      title,
      sortableTable(
        store,
        title,
        [
          { title: column, sort: ({ name }) => name, cell: (row) => nameCell(row, total) },
          { title: "Size", sort, cell: (row) => bytes(row.bytes), numeric: true },
          { title: "Part", sort, cell: (row) => percent(row.bytes / total), numeric: true },
        ],
        sizes[table],
        (row) => ({ kind: "row", value: keyOf(table, row) }),
        FIRST_ROWS,
      ),
    ),
  );
  const about = `Each table adds up to ${total.toLocaleString("en-US")} bytes. Rows in brackets are not one weight's.`;
  return [
    el("header", {}, el("h2", {}, `${bytes(total)} in the file`), remark(about)),
    flame,
    el("div", { class: "sizes" }, tables),
  ];
}

/** The weights that each node of a stage is or uses.
 * @type {(stage: Stage, owners: Owners, sizes: Sizes, version: number) => Map<string, Set<SizeRow>>} */
const weightsOf = keepEach((stage, { documents }, sizes, _version) => {
  const weights = new Map();
  for (const row of sizes.by_weight) {
    for (const [home, id] of placesAmong(documents, row.nodes)) {
      if (home.node(id).op !== "placeholder") continue;
      const held = documents.ancestry.crossing(home, stage)(id);
      // A weight that a backend has packed is linked to the op that took it, whose users take no weight.
      const taken = held.filter((one) => stage.node(one).op === "placeholder");
      for (const one of [...held, ...taken.flatMap((weight) => stage.users.get(weight) ?? [])]) {
        weights.set(one, (weights.get(one) ?? new Set()).add(row));
      }
    }
  }
  return weights;
});

/** @param {Owners} owners @param {Sizes} sizes @returns {import("../../ui/feature.js").Overlay} */
function sizeOverlay(owners, sizes) {
  return {
    id: ID,
    title: "File size",
    legend: [
      ["red", "uses a tenth of the file or more"],
      ["blue", "uses other weights"],
    ],
    painter(stage) {
      const weights = weightsOf(stage, owners, sizes, owners.documents.version);
      /** @param {Node[]} nodes */
      function sizeOf(nodes) {
        const rows = new Set(nodes.flatMap(({ id }) => [...(weights.get(id) ?? [])]));
        return [...rows].reduce((sum, row) => sum + row.bytes, 0);
      }
      return {
        paint(node) {
          const size = sizeOf([node]);
          return size ? { tone: size >= HEAVY_SHARE * sizes.total ? "red" : "blue", text: bytes(size) } : null;
        },
        sum: (nodes) => (sizeOf(nodes) ? bytes(sizeOf(nodes)) : ""),
      };
    },
  };
}

/** @type {import("../../ui/feature.js").Feature} */
export const size = {
  start(owners) {
    const { store, report, shown } = owners;
    const isWritten = () => shown.holding("instructions").some(({ graph }) => graph.program?.file_bytes);
    function sizes() {
      const found = isWritten() && report.read();
      return found ? sizesIn(found, shown.method()) : undefined;
    }
    const flame = createFlame(owners, ID, {
      basis: sizes,
      pieces: () =>
        (sizes()?.by_weight ?? []).map(({ name, bytes: amount, nodes }) => {
          const weights = placesInMethod(owners, nodes).filter(([stage, id]) => stage.node(id).op === "placeholder");
          /** @type {import("../../state/trace.js").Place[]} */
          const places = weights.flatMap(([stage, id]) => (stage.users.get(id) ?? [id]).map((user) => [stage, user]));
          return { amount, name, places };
        }),
      write: bytes,
      about: "Bytes by",
    });
    function content() {
      const found = sizes();
      if (found) return sizeTab(owners, found, flame.content());
      return [
        remark(report.failure || (report.loading ? "Adding up the bytes…" : "These files do not hold the sizes.")),
      ];
    }
    return {
      tab: { id: ID, title: "Size", under: "Cost", overlay: () => (sizes() ? ID : ""), applies: isWritten, content },
      overlays() {
        const found = sizes();
        return found ? [sizeOverlay(owners, found)] : [];
      },
      row(key) {
        const found = key.startsWith("size:") && sizes();
        const rows = found ? TABLES.flatMap(([table]) => found[table].filter((row) => keyOf(table, row) === key)) : [];
        return flame.row(key) ?? placesInMethod(owners, rows[0]?.nodes ?? []);
      },
      gutter() {
        const cells = (sizes()?.by_line ?? []).flatMap(({ line, bytes: size }) =>
          line
            ? [/** @type {const} */ ([lineKey(line), { text: brief(size), title: `${bytes(size)} of weights` }])]
            : [],
        );
        const inUse = [store.view.tab, store.view.overlay].includes(ID);
        return cells.length ? { title: "bytes", cells: new Map(cells), inUse } : undefined;
      },
    };
  },
};
