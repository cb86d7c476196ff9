// A pasted error or log: the server says what it is about, and that is selected. The text is in no link.
import { clipped, counted, methodLabel } from "../../graph/format.js";
import { picksAmong } from "../../state/findings.js";
import { button, el, messageOf } from "../../ui/dom.js";
import { findingCard } from "../../ui/finding.js";
import { remark } from "../../ui/parts.js";

/** @import { Finding, SourceLine } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

const MOST_QUOTED = 2000;
const NO_SERVER =
  "A saved page cannot read errors. Open the model in fromnode, or run “fromnode explain”. " +
  "An instruction such as 0:42 can be searched for here.";

/** Whether text that arrived in one piece is a message rather than a query. @param {string} text */
export function isMessage(text) {
  const words = text.trim().split(/\s+/).length;
  const isAlarming = /error|exception|fail|missing|not found|could not|violated/i.test(text);
  return text.trim().includes("\n") || words > 8 || (words > 1 && isAlarming);
}

/** @param {Owners} owners @param {string} tab */
export function createExplaining(owners, tab) {
  const { store, shown, documents, jobs, supply } = owners;
  /** @type {{ log: Blob, quote: string, findings?: Finding[], failure?: string } | null} */
  let asked = null;

  /** @param {Finding} finding @param {SourceLine} [line] */
  const picksOf = ({ nodes, lines }, line) => picksAmong(owners, nodes, line ?? (nodes.length ? undefined : lines[0]));

  /** @param {Finding} finding @param {SourceLine} [line] */
  function choose(finding, line) {
    const method = methodLabel(finding);
    if (method && method !== (shown.method() ?? method)) store.update(shown.switchingTo(method));
    store.pick(picksOf(finding, line), { patch: { tab, near: "", overlay: "" } });
  }

  /** @param {Blob} log */
  async function explain(log, search = "") {
    const own = { log, quote: "" };
    asked = own;
    store.update({ tab, search, picks: [], near: "" });
    const start = await log.slice(0, 4 * MOST_QUOTED).text();
    own.quote = clipped(start.trim(), MOST_QUOTED);
    const form = new FormData();
    form.append("file", log, "log.txt");
    const reply = jobs.canAsk ? supply.post("explain", form) : Promise.reject(NO_SERVER);
    const answer = await reply.catch((error) => ({ failure: messageOf(error) }));
    await documents.load(jobs.model);
    if (asked !== own) return;
    Object.assign(own, answer);
    const first = asked.findings?.find((finding) => picksOf(finding).length);
    // A user who has moved on meanwhile stays where they are.
    if (first && store.view.tab === tab) choose(first);
    else store.update({}, {});
  }

  /** @param {Finding} finding @param {number} index */
  function card(finding, index) {
    const selected = new Set(store.view.picks.map(({ value }) => value));
    const candidates = finding.lines.length > 1 && `${counted(finding.lines.length, "line")} could be meant`;
    const about = [finding.program, candidates].filter(Boolean).join(": ");
    return findingCard(finding, {
      key: `answer ${index}`,
      isOpen: true,
      isPicked: picksOf(finding).some(({ value }) => selected.has(value)),
      label: about && el("span", { class: "label" }, about),
      choose: (line) => choose(finding, line),
    });
  }

  function content() {
    if (!asked) return [];
    const { log, quote, findings, failure } = asked;
    const retry = jobs.canAsk && button("Retry", () => explain(log), { class: "link" });
    const pasted = el(
      "details",
      {},
      el("summary", {}, "What you pasted"),
      el("pre", { class: "pasted", tabindex: 0 }, quote),
    );
    if (failure) return [el("p", { class: "caution", role: "alert" }, `${failure} `, retry), pasted];
    if (!findings) return [el("p", { class: "muted", role: "status" }, "Reading the error…")];
    if (findings.length)
      return [el("h2", {}, "What this error means here"), el("ol", { class: "findings" }, findings.map(card)), pasted];
    return [
      el("h2", { role: "status" }, "No known error in this text"),
      remark(
        "fromnode knows the errors of ExecuTorch's runtime, of export and of lowering. Paste the whole log, with the lines before the error.",
      ),
      pasted,
    ];
  }

  return {
    explain,
    content,
    isAsked: () => Boolean(asked),
    findings: () => asked?.findings ?? [],
    forget() {
      asked = null;
    },
  };
}
