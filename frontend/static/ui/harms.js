// Quantized modules, by the harm that each does to the outputs.
import { bytes, decibels } from "../graph/figures.js";
import { placeText } from "../graph/format.js";
import { nodePick } from "../state/link.js";
import { el } from "./dom.js";
import { breakable, remark, section } from "./parts.js";
import { sortableTable } from "./table.js";

/** @import { Harm } from "../../schema" */

const FIRST_ROWS = 8;

/** @param {import("../state/store.js").ViewStore} store @param {Harm[]} harms @param {string} stage that of their nodes */
export function harmTable(store, harms, stage) {
  /** @param {Harm} harm */
  function name({ module, line, bytes: size }) {
    const about = [line && placeText(line), size && bytes(size)].filter(Boolean).join(", ");
    return [...breakable(module || "the model itself"), el("div", { class: "muted" }, about)];
  }
  const table = sortableTable(
    store,
    "Modules by harm",
    [
      { title: "Module", sort: ({ module }) => module, cell: name },
      {
        title: "Weights",
        sort: (it) => -it.weights_db,
        cell: (it) => (it.bytes ? decibels(it.weights_db) : "–"),
        numeric: true,
      },
      {
        title: "Activations",
        sort: (it) => -it.activations_db,
        cell: (it) => decibels(it.activations_db),
        numeric: true,
      },
    ],
    harms,
    ({ nodes }) => nodePick(stage, nodes[0]),
    FIRST_ROWS,
  );
  return section(
    "What costs the accuracy",
    remark("The outputs, if only one module is quantized. Lower is worse."),
    table,
  );
}
