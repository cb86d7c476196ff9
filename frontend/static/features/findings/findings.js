// The Findings tab, which a model opens on: its headline figures, and what to fix first.
import { lineKey, methodLabel, placeText } from "../../graph/format.js";
import { isAbout, picksAmong, placesInMethod } from "../../state/findings.js";
import { overlayOf } from "../../state/profiles.js";
import { button, el } from "../../ui/dom.js";
import { findingCard } from "../../ui/finding.js";
import { remark, section } from "../../ui/parts.js";
import { createCompleting } from "./completing.js";
import { headline } from "./headline.js";
import { mustLink, verdictCard } from "./verdict.js";

/** @import { Finding, SourceLine } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

const ID = "findings";

/** Any other kind keeps the program from being made, from running or from being right.
 * @type {Map<string, [label: string, overlay: string]>} */
const COSTS = new Map([
  ["unquantized_weight", ["File size", "size"]],
  ["duplicated_weight", ["File size", "size"]],
  ["partition_break", ["Partitions", "delegation"]],
  ["memory_peak", ["Memory", "memory"]],
  ["slow_op", ["Time", "profile"]],
  ["fixed_size", ["Dynamic shapes", ""]],
  ["no_backend", ["Time", ""]],
  ["left_in_float", ["Quantization", ""]],
  ["needs_library", ["Linking", ""]],
]);

const ALARMS = new Map([
  ["wrong_output", "Wrong output"],
  ["not_analysed", "Not analysed"],
]);

/** Its name in links, which outlasts a change of rank. @param {Finding} finding */
function keyOf({ kind, lines: [line], nodes: [first] }) {
  return ["finding", kind, line && placeText(line), first?.stage, first?.node].filter(Boolean).join(":");
}

/** Its id, or "" where the files lack what it would show. @param {Owners} owners @param {string} name */
function overlayNamed({ shown, report }, name) {
  const [timed] = shown.profile() ?? [];
  if (name === "profile") return timed ? overlayOf(timed) : "";
  const data = { size: report.read()?.sizes, delegation: shown.holder("partitions"), memory: shown.holder("plan") };
  return Object.entries(data).some(([id, held]) => id === name && held) ? name : "";
}

/** @param {Owners} owners @param {Finding} finding @param {boolean} isOnly
 * @param {string} [elsewhere] Its method, if that is not the one on screen. */
function card(owners, finding, isOnly, elsewhere) {
  const { store } = owners;
  const key = keyOf(finding);
  const [label, fitting] = COSTS.get(finding.kind) ?? [ALARMS.get(finding.kind) ?? "Will not run", ""];
  const overlay = overlayNamed(owners, fitting);
  /** @param {SourceLine} [line] */
  function picksOf(line) {
    const isWhole = finding.nodes.length > 0 && (!line || finding.lines.length === 1);
    if (isWhole) return [/** @type {const} */ ({ kind: "row", value: key })];
    return picksAmong(owners, finding.nodes, line ?? finding.lines[0]);
  }
  const selected = JSON.stringify(store.view.picks);
  const choices = store.view.picks.length ? [undefined, ...finding.lines] : [];
  const isPicked = choices.some((line) => JSON.stringify(picksOf(line)) === selected);
  // Of nodes all over the model, the sentence names the first.
  const [first] = finding.lines.length > 1 || elsewhere ? placesInMethod(owners, finding.nodes) : [];
  const near = (/** @type {SourceLine | undefined} */ line) => first && !line && { near: `${first[0].id}:${first[1]}` };
  return findingCard(finding, {
    key,
    isPicked,
    isOpen: isPicked || isOnly || !COSTS.has(finding.kind),
    label: el(
      "span",
      { class: COSTS.has(finding.kind) ? "label" : "label alarm" },
      elsewhere ? `${label}, in ${elsewhere}` : label,
    ),
    choose: (line) => store.pick(picksOf(line), { patch: { tab: ID, overlay, ...near(line) } }),
  });
}

/** @param {Owners} owners */
function findingsTab(owners) {
  const { report, shown } = owners;
  const found = report.read();
  const retry = button("Retry", () => report.retry(), { class: "link" });
  const failure =
    report.failure &&
    el("p", { class: "caution", role: "alert" }, `The findings could not be loaded. ${report.failure} `, retry);
  if (!found) return [failure || remark("The findings will appear here once the graphs are in.")];
  const method = shown.method();
  const own = found.findings.filter((finding) => !method || isAbout(finding, method));
  const cards = own.map((finding) => card(owners, finding, own.length === 1));
  const isWhole = !found.missing?.length && !report.loading;
  const others = found.findings.filter((finding) => !own.includes(finding));
  const nothing = others.length ? `Nothing to fix in ${shown.method()}` : "Nothing to fix was found";
  return [
    failure,
    verdictCard(found.verdict),
    ...headline(owners, found),
    ...(found.tuned ?? []).map(
      ({ result }) =>
        result &&
        el(
          "p",
          {},
          button(`Tuned: ${result.why}`, () => owners.store.update({ tab: "trials" }), { class: "link" }),
        ),
    ),
    cards.length > 0 && section("What to fix first", el("ol", { class: "findings" }, cards)),
    !cards.length && el("h2", {}, isWhole ? nothing : "Nothing to fix so far"),
    others.length > 0 &&
      section(
        "In other methods",
        el(
          "ol",
          { class: "findings" },
          others.map((it) => card(owners, it, false, methodLabel(it) || it.program)),
        ),
      ),
    found.libraries && mustLink(found.libraries),
  ];
}

/** @type {import("../../ui/feature.js").Feature} */
export const findings = {
  start(owners) {
    const { store, jobs, report } = owners;
    const completing = createCompleting(owners, () => (store.view.tab === ID ? report.read() : null));
    store.subscribe(completing);
    const hint = "Click any node to trace it, or paste an error from the device into the search box.";
    return {
      tab: {
        id: ID,
        title: "Findings",
        isHome: true,
        content: () => [
          ...findingsTab(owners),
          completing(),
          remark(jobs.canAsk ? hint : "Click any node to trace it."),
        ],
      },
      keys: [[["F"], "Show the findings", () => store.update({ tab: ID })]],
      firstPick() {
        if (store.view.tab !== ID) return undefined;
        const found = report.read();
        if (!found || report.loading) return report.failure ? undefined : null;
        const top = found.findings.find(({ nodes }) => placesInMethod(owners, nodes).length);
        if (!top) return undefined;
        const [[stage, id]] = placesInMethod(owners, top.nodes);
        return { picks: [{ kind: "row", value: keyOf(top) }], near: `${stage.id}:${id}` };
      },
      row(key) {
        const finding = key.startsWith("finding:") && report.read()?.findings.find((one) => keyOf(one) === key);
        return finding ? placesInMethod(owners, finding.nodes) : undefined;
      },
      gutter() {
        const fatal = report.read()?.findings.filter(({ kind }) => !COSTS.has(kind)) ?? [];
        const cells = fatal.flatMap(({ lines, text }) =>
          lines.map((line) => /** @type {const} */ ([lineKey(line), { text: "error", tone: "red", title: text }])),
        );
        return cells.length ? { title: "fails", cells: new Map(cells), inUse: true } : undefined;
      },
    };
  },
};
