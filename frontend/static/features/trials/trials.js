// What fromnode tune tried, beside the findings.
import { bytes, decibels, milliseconds } from "../../graph/figures.js";
import { grouped } from "../../graph/format.js";
import { placesInMethod } from "../../state/findings.js";
import { el } from "../../ui/dom.js";
import { findingCard } from "../../ui/finding.js";
import { harmTable } from "../../ui/harms.js";
import { remark, withCode } from "../../ui/parts.js";

/** @import { Report, Trial, Tuned } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

const ID = "trials";

/** @param {Report} report @param {Trial} trial */
const keyOf = ({ trials = [] }, trial) => `trial:${trials.indexOf(trial)}`;

/** @param {Trial} trial */
function figures({ ms, pte_bytes, arena_bytes, memory_bytes, partitions, sqnr_db }) {
  /** @type {[string, unknown, (value: number) => string][]} */
  const all = [
    ["Time", ms, milliseconds],
    ["File", pte_bytes, bytes],
    ["Arena", arena_bytes, bytes],
    ["Memory", memory_bytes ?? [null, null], bytes],
    ["Partitions", partitions, grouped],
    ["Accuracy", sqnr_db, decibels],
  ];
  const rows = all.flatMap(([name, pair, write]) => {
    const [before, after] = /** @type {(number | null)[]} */ (pair).map((it) => (it === null ? "" : write(it)));
    return before && after
      ? [el("dt", {}, name), el("dd", {}, before === after ? before : `${before} → ${after}`)]
      : [];
  });
  return rows.length > 0 && el("dl", { class: "trial-figures" }, rows);
}

/** @param {Owners} owners @param {Report} report @param {Trial} trial */
function card({ store }, report, trial) {
  const { title, why, kept, lines, nodes } = trial;
  const key = keyOf(report, trial);
  const isPicked = store.view.picks.some(({ value }) => value === key);
  const label = el("span", { class: kept ? "label kept" : "label" }, kept ? "✓ Kept" : "Not kept");
  const near = nodes.length ? { near: `${nodes[0].stage}:${nodes[0].node}` } : {};
  const choose = () => store.pick([{ kind: "row", value: key }], { patch: { tab: ID, ...near } });
  const finding = { kind: "trial", text: `${title}: ${why}.`, lines, nodes };
  const made = findingCard(finding, { key, isOpen: false, isPicked, label, choose });
  made.append(figures(trial) || "");
  return made;
}

/** @param {Owners} owners @param {Report} report @param {Tuned} tuned */
function ofProgram(owners, report, { program, host, result, harms, float_stage: stage, notes }) {
  const trials = (report.trials ?? []).filter((it) => it.program === program);
  const outcome = result ? result.why.replace(/^./, (it) => it.toUpperCase()) : "Nothing was kept";
  return [
    el("header", {}, el("h2", {}, program ? `${program}: ${outcome}` : outcome), result && figures(result)),
    trials.length > 0 &&
      el(
        "ol",
        { class: "findings", "aria-label": "Trials" },
        trials.map((it) => card(owners, report, it)),
      ),
    trials.length > 0 && remark(`Times are from one thread of the exporting machine (${host}), not from a device.`),
    harms && stage && harmTable(owners.store, harms, stage),
    ...notes.map((it) => remark(withCode(it))),
  ];
}

/** @type {import("../../ui/feature.js").Feature} */
export const trials = {
  start(owners) {
    const { store, report, documents } = owners;
    const applies = () => documents.holding("instructions").some(({ graph }) => graph.program?.tuning);
    function content() {
      const found = report.read();
      if (!found) return [remark(report.failure || "The trials will appear here once the graphs are in.")];
      return (found.tuned ?? []).flatMap((it) => ofProgram(owners, found, it));
    }
    return {
      tab: { id: ID, title: "Trials", under: "Findings", applies, content },
      row(key) {
        const found = key.startsWith("trial:") ? report.read() : null;
        const trial = found?.trials?.find((it) => keyOf(found, it) === key);
        return trial ? placesInMethod(owners, trial.nodes) : undefined;
      },
      firstPick() {
        if (store.view.tab !== ID) return undefined;
        const found = report.read();
        const trial = found?.trials?.find(({ kept, nodes }) => kept && nodes.length);
        if (!found || !trial) return found ? undefined : null;
        return {
          picks: [{ kind: "row", value: keyOf(found, trial) }],
          near: `${trial.nodes[0].stage}:${trial.nodes[0].node}`,
        };
      },
    };
  },
};
