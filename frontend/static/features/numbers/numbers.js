// The Numbers tab: accuracy reports and the user's tables, and the ways to add them.
import { request } from "../../state/server.js";
import { button, el, showError } from "../../ui/dom.js";
import { section } from "../../ui/parts.js";
import { accuracyOverlays, accuracyReport } from "./accuracy.js";
import { createAttaching } from "./attaching.js";
import { measuredText } from "./measured.js";
import { canMeasure, createMeasuring } from "./measuring.js";
import { tableReading } from "./reading.js";
import { tableOverlays, tableReport } from "./user-table.js";

/** @import { Feature } from "../../ui/feature.js" */

// A spreadsheet is taken too, so that the answer is how to save it.
const TABLE = /\.(csv|tsv|txt|jsonl?|xlsx?|ods)$/i;

/** @param {(file: File) => Promise<void>} attach */
function tableChooser(attach) {
  const input = el("input", { type: "file", accept: ".csv,.tsv,.txt,.json,.jsonl" });
  input.addEventListener("change", () => {
    const file = input.files?.[0];
    // The same file, once corrected, must count as a change.
    input.value = "";
    if (file) attach(file).catch(showError);
  });
  const about = "A CSV or JSON keyed by node name or debug handle. You can also drop it on the page.";
  return section("Your own numbers", el("label", {}, el("span", { class: "muted" }, about), input));
}

/** @type {Feature} */
export const numbers = {
  start({ store, shown, jobs, documents, supply }) {
    /** @param {string} id */
    const show = (id, column = 0) => store.update({ tab: "numbers", overlay: `numbers:${id}:${column}` });
    // It is made once, so that chosen files outlast a click in the graph.
    const measuring = createMeasuring(jobs, async (id) => {
      await documents.load(jobs.model);
      // A user who has moved on to another tab meanwhile stays there.
      if (store.view.tab === "numbers") show(id);
    });

    const tables = createAttaching({ store, shown, jobs, documents, supply }, show);
    const { attach } = tables;

    /** @param {string} id */
    async function remove(id) {
      await request(`${supply.path}/numbers/${id}`, { method: "DELETE" });
      await jobs.refresh();
      store.update({ overlay: "" });
    }

    const additions = () => (jobs.canChange ? [canMeasure(jobs) && measuring, tableChooser(attach)] : []);

    function content() {
      const [, chosen, column = "0"] = store.view.overlay.split(":");
      const newestFirst = [...documents.numbers].sort(([, a], [, b]) => (b.measured ?? 0) - (a.measured ?? 0));
      const id = documents.numbers.has(chosen) ? chosen : newestFirst[0]?.[0];
      const table = documents.numbers.get(id);
      if (!table) return [tables.asking, ...additions()];
      const at = id === chosen ? Number(column) : 0;
      const others = newestFirst
        .filter(([other]) => other !== id)
        .map(([other, it]) =>
          el(
            "div",
            { class: "opening" },
            button(it.title, () => show(other), { class: "link" }),
            it.kind === "accuracy" && el("div", { class: "muted" }, measuredText(it)),
          ),
        );
      return [
        tables.asking,
        el("header", {}, el("h2", {}, table.title)),
        ...(table.kind === "accuracy"
          ? accuracyReport(store, shown.trace(), table)
          : tableReport(
              store,
              documents,
              table,
              at,
              tableReading(documents, table, at, tables.changer(id), jobs.canChange, (column) => show(id, column)),
            )),
        jobs.canChange && button("Remove these numbers", () => remove(id).catch(showError)),
        others.length > 0 && section("Other numbers", others),
        ...additions(),
      ];
    }

    return {
      tab: {
        id: "numbers",
        title: "Numbers",
        under: "Cost",
        applies: () => jobs.canChange || documents.numbers.size > 0,
        content,
      },
      overlays: () =>
        [...documents.numbers].flatMap(([id, table]) =>
          table.kind === "accuracy"
            ? accuracyOverlays(documents.ancestry, id, table)
            : tableOverlays(documents, id, table),
        ),
      takeFile: (_first, all) => (all.every(({ name }) => TABLE.test(name)) ? tables.attachAll(all) : undefined),
      dismiss: tables.dismiss,
    };
  },
};
