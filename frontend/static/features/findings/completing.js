// A bare .pt2 has its findings only once it has been lowered to a program. This asks for that, and says how far it is.
import { isWorking } from "../../state/follower.js";
import { SIDES } from "../../state/store.js";
import { button, el, fill, refiller } from "../../ui/dom.js";
import { withCode } from "../../ui/parts.js";
import { progressText, troubleText } from "../../ui/progress.js";

/** @import { Report, StageState } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

// Whoever goes straight on to a node or another stage should not wait behind this job.
const READING_MS = 3000;

/** @param {StageState} stage */
function whyStopped({ title, cancelled, error }) {
  const stage = `the ${title.toLowerCase()} graph`;
  return `These findings are not complete, since ${cancelled ? `${stage} was cancelled.` : `${stage} was not made. ${error}`}`;
}

/** @param {Pick<Owners, "jobs" | "shown">} owners @param {() => Report | null} report Null while the tab is closed. */
export function createCompleting({ jobs, shown }, report) {
  const element = el("div", { class: "completing" });
  const refill = refiller(element);
  const doing = el("p", { class: "muted" });
  /** @type {Set<string>} The stages that this page has seen under way. */
  const watched = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  const missing = () => report()?.missing ?? [];
  const stopped = () => jobs.stages.filter(({ id, status }) => status === "failed" && missing().includes(id));
  const unasked = () => jobs.offers.filter(({ id }) => missing().includes(id));

  /** What to ask for unbidden: nothing that would fail in the same way, or undo a Cancel that the user has just seen. */
  function wanted() {
    const isFree = jobs.canChange && !jobs.trouble && !jobs.stages.some(isWorking);
    const isRefused = report()?.findings.some(({ kind }) => kind === "not_lowered");
    const mustWait = stopped().some(({ id, cancelled }) => !cancelled || watched.has(id) || jobs.refusal(id));
    if (!isFree || isRefused || mustWait) return [];
    const inPanes = SIDES.map((side) => shown.stateOf(side).id);
    return [...unasked(), ...stopped().filter(({ id }) => !inPanes.includes(id))];
  }

  /** @param {{ id: string }[]} stages */
  const make = (stages) => stages.map(({ id }) => jobs.make(id));

  function update() {
    for (const { id } of jobs.stages.filter(isWorking)) watched.add(id);
    if (!wanted().length) {
      clearTimeout(timer);
      timer = undefined;
    } else timer ??= setTimeout(() => make(wanted()), READING_MS);
    const ids = missing();
    const working = jobs.stages.find((stage) => isWorking(stage) && ids.includes(stage.id));
    const [first] = working || timer ? [] : stopped();
    const refusal = first && jobs.refusal(first.id);
    element.hidden = !ids.length;
    if (jobs.trouble) doing.textContent = `${troubleText(jobs.trouble).heading}.`;
    else if (working) fill(doing, withCode(`More will follow. ${working.title}: ${progressText(working)}`));
    else if (first) doing.textContent = refusal ?? whyStopped(first);
    else if (timer) doing.textContent = "More will follow, once this file has been lowered for XNNPACK.";
    else doing.textContent = "Partitions and memory are not covered, since this file was not lowered to a program.";
    const label = first && jobs.canChange ? (refusal ? "Retry" : "Complete the findings") : "";
    refill(label, () => [doing, label !== "" && button(label, () => make([...stopped(), ...unasked()]))]);
    return element;
  }
  jobs.subscribe(update);
  return update;
}
