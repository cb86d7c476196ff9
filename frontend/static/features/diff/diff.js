// The Changes tab of two builds: their totals, and what each edit cost. Its pairs are matches, never provenance.
import { counted, lineKey, methodLabel, placeText } from "../../graph/format.js";
import { keepLast } from "../../graph/memo.js";
import { isMatched } from "../../state/methods.js";
import { placesAmong } from "../../state/report.js";
import { call, modelPage } from "../../state/server.js";
import { button, el, showError } from "../../ui/dom.js";
import { findingCard } from "../../ui/finding.js";
import { breakable, list, remark, section } from "../../ui/parts.js";
import { briefCost, costsOf, totalsOf } from "./figures.js";

/** @import { Change, Diff, MethodDiff, SourceLine } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */
/** @import { Amount } from "./figures.js" */

const ID = "differences";
const OLD_FOLDER = "(old)/";
const FIRST_ROWS = 30;
/** @type {Record<string, string>} */
const TONES = { added: "teal", removed: "red", replaced: "amber", changed: "amber", lowered: "purple" };

/** Its name in links, which outlasts a change of rank. @param {Change} change */
const keyOf = ({ nodes }) => `change:${nodes.at(0)?.stage}:${nodes.at(0)?.node}`;

/** @param {Amount} amount */
const amountText = ({ text, growth }) => el("span", { class: growth > 0 ? "grew" : growth ? "shrank" : "muted" }, text);

/** @param {MethodDiff} method */
function totalsTable(method) {
  const head = [methodLabel(method), "Old", "New", "Change"].map((it) => el("th", { scope: "col" }, it));
  const rows = totalsOf(method).map(({ name, cells, change }) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      cells.map((it) => el("td", {}, it)),
      el("td", {}, change && amountText(change)),
    ),
  );
  return el("table", { class: "diff-totals" }, el("thead", {}, el("tr", {}, head)), el("tbody", {}, rows));
}

/** The two stages that a change is of, and its first layer. @param {Diff} found @param {Change} change */
function viewOf({ methods }, change) {
  const [left, right] = /** @type {string[]} */ (
    methods.find((it) => methodLabel(it) === methodLabel(change))?.stages ?? []
  );
  const [first] = change.nodes;
  return { overlay: ID, near: `${first?.stage}:${first?.node}`, ...(left ? { left, right } : { right: first?.stage }) };
}

/** @param {Owners} owners @param {Diff} found @param {Change} change */
function card({ store }, found, change) {
  const { kind, text, module, modules, lines, nodes, reason, parts_at: pass } = change;
  const pick = /** @type {const} */ ({ kind: "row", value: keyOf(change) });
  const isPicked = store.view.picks.some(({ value }) => value === pick.value);
  const where = [
    found.methods.length > 1 && methodLabel(change),
    module,
    modules.length > 1 && `${modules.length} alike`,
  ];
  const label = el(
    "span",
    { class: "change-head" },
    el("span", { class: "costs" }, costsOf(change).length ? costsOf(change).map(amountText) : "No cost"),
    where.some(Boolean) && el("span", { class: "mono muted" }, breakable(where.filter(Boolean).join(" · "))),
  );
  const sentence = [text, pass && `The builds part at ${pass}`].filter(Boolean).join(". ");
  const choose = () => store.pick([pick], { patch: { tab: ID, ...viewOf(found, change) } });
  const shown = { kind, text: `${sentence}.${isPicked && reason ? ` ${reason}` : ""}`, lines, nodes };
  return findingCard(shown, { key: pick.value, isOpen: isPicked, isPicked, label, choose });
}

/** @param {Diff} found */
function whatElse({ libraries, kernels, versions, methods, notes }) {
  const gained = Object.entries({ "Libraries to link": libraries, Kernels: kernels }).flatMap(
    ([what, { added, removed }]) => [
      added.length > 0 && `${what}, now: ${added.join(", ")}`,
      removed.length > 0 && `${what}, no longer: ${removed.join(", ")}`,
    ],
  );
  const moved = Object.entries(versions).map(([name, [a, b]]) => a && b && a !== b && `${name} ${a} → ${b}`);
  const times = methods.map(({ time }) => time && `Times are ${time.source}.`);
  return [...new Set([...moved, ...gained, ...times, ...notes])].flatMap((it) => (typeof it === "string" ? it : []));
}

/** Each gives a model, which the page then opens. @param {Owners} owners @param {Diff} found */
function actions({ jobs, supply }, found) {
  const [first, second] = jobs.model.files ?? [];
  /** @param {string} label @param {string} doing @param {() => Promise<{ id: string }>} ask */
  function action(label, doing, ask) {
    const control = button(label, async () => {
      Object.assign(control, { disabled: true, textContent: doing });
      const model = await ask().catch(showError);
      Object.assign(control, { disabled: false, textContent: label });
      if (model?.id === jobs.model.id) location.reload();
      else if (model) location.assign(`${modelPage(model.id)}#tab=${ID}&overlay=${ID}`);
    });
    return control;
  }
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ other: first }),
  };
  if (!jobs.canChange || !second) return null;
  return el(
    "div",
    { class: "diff-actions" },
    found.can_estimate && action("Lower both, for estimates", "Lowering…", () => supply.post("estimates")),
    action("Swap old and new", "Swapping…", () => call(`api/models/${second}/pair`, request)),
  );
}

/** @param {Owners} owners @param {{ count: number }} rows */
function diffTab(owners, rows) {
  const { diff, store } = owners;
  const found = diff.read();
  const retry = button("Retry", () => diff.retry(), { class: "link" });
  const failure =
    diff.failure &&
    el("p", { class: "caution", role: "alert" }, `The changes could not be loaded. ${diff.failure} `, retry);
  if (!found) return [failure || remark("The changes will appear here once the graphs are in.")];
  const picked = found.changes.findIndex((it) => store.view.picks.some(({ value }) => value === keyOf(it)));
  const cards = found.changes.slice(0, Math.max(rows.count, picked + 1)).map((it) => card(owners, found, it));
  function showMore() {
    rows.count += FIRST_ROWS;
    store.update({}, {});
  }
  /** @param {string} title @param {Diff["new_findings"]} findings */
  const findingList = (title, findings) =>
    findings.length > 0 &&
    section(
      title,
      list(findings, ({ text, lines: [line] }) => [
        ...breakable(text),
        line && el("div", { class: "mono muted" }, placeText(line)),
      ]),
    );
  const others = whatElse(found);
  return [
    failure,
    el("h2", {}, found.summary.replace(/\.$/, "")),
    ...found.methods.map(totalsTable),
    cards.length > 0 && el("ol", { class: "findings", "aria-label": "Changes, largest first" }, cards),
    cards.length < found.changes.length &&
      button(`Show ${counted(found.changes.length - cards.length, "more change")}`, showMore),
    findingList("New findings", found.new_findings),
    findingList("Findings that are gone", found.gone_findings),
    others.length > 0 && section("Also", list(others, breakable)),
    actions(owners, found),
  ];
}

const kindsOf = keepLast(
  (/** @type {Diff | null} */ found) =>
    new Map(
      found?.changes.flatMap(({ kind, nodes }) =>
        TONES[kind] ? nodes.map(({ stage, node }) => [`${stage}:${node}`, kind]) : [],
      ),
    ),
);

/** A change counts on its first line. @param {Diff} found @param {Record<string, string>} paths */
function gutterCells({ changes }, paths) {
  /** @param {Change} change @param {SourceLine} line */
  const keyFor = ({ kind }, line) =>
    lineKey(kind === "removed" && OLD_FOLDER + line.file in paths ? { ...line, file: OLD_FOLDER + line.file } : line);
  const onLines = Map.groupBy(
    changes.filter(({ lines }) => lines.length),
    (it) => keyFor(it, it.lines[0]),
  );
  return new Map(
    [...onLines].map(([key, its]) => {
      const sum = (/** @type {"pte_bytes" | "peak_bytes" | "outside_ops" | "ms"} */ name) =>
        its.reduce((total, it) => total + (it[name] ?? 0), 0);
      const whole = {
        ...its[0],
        pte_bytes: sum("pte_bytes"),
        peak_bytes: sum("peak_bytes"),
        outside_ops: sum("outside_ops"),
        ms: sum("ms"),
      };
      const title = [...costsOf(whole).map(({ text }) => text), its[0].text].join(", ");
      return [key, { text: briefCost(whole), tone: TONES[whole.kind], title }];
    }),
  );
}

/** @type {import("../../ui/feature.js").Feature} */
export const diff = {
  firstView: ({ stages }) => (stages.some(isMatched) ? { tab: ID, overlay: ID } : undefined),
  start(owners) {
    const { shown, documents, jobs, store } = owners;
    if (!shown.isPair()) return {};
    const rows = { count: FIRST_ROWS };
    return {
      tab: {
        id: ID,
        title: "Between the builds",
        under: "Changes",
        isHome: true,
        content: () => diffTab(owners, rows),
      },
      overlays: () => [
        {
          id: ID,
          title: "Changes",
          legend: [
            ["teal", "added"],
            ["red", "removed"],
            ["amber", "edited"],
            ["purple", "lowered otherwise"],
          ],
          painter(stage) {
            const kinds = kindsOf(owners.diff.read());
            return {
              paint({ id }) {
                const kind = kinds.get(`${stage.id}:${id}`);
                return kind ? { tone: TONES[kind], text: kind } : null;
              },
            };
          },
        },
      ],
      firstPick() {
        if (store.view.tab !== ID) return undefined;
        const found = owners.diff.read();
        const top = found?.changes.find(({ nodes }) => nodes.length);
        if (!found || !top) return found || owners.diff.failure ? undefined : null;
        return { picks: [{ kind: "row", value: keyOf(top) }], ...viewOf(found, top) };
      },
      row(key) {
        const change = key.startsWith("change:") && owners.diff.read()?.changes.find((it) => keyOf(it) === key);
        return change ? placesAmong(documents, change.nodes) : undefined;
      },
      gutter() {
        const found = owners.diff.read();
        const inUse = !store.view.overlay || store.view.overlay === ID;
        return found ? { title: "change", cells: gutterCells(found, jobs.model.paths ?? {}), inUse } : undefined;
      },
      summary: () => owners.diff.read()?.summary.replace(/\.$/, "") ?? "",
    };
  },
};
