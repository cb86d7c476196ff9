// A bare .pt2 has its findings only once it has been lowered to a program. This asks for that, and says how far it is.
import { isWorking } from "../../state/follower.js";
import { button, el, refiller } from "../../ui/dom.js";
import { progressText, troubleText } from "../../ui/progress.js";

/** @import { Owners } from "../../state/open.js" */

// Whoever goes straight on to a node or another stage should not wait behind this job.
const READING_MS = 3000;

/** @param {Pick<Owners, "jobs">} owners @param {() => string[]} missing The stages that the open tab lacks. */
export function createCompleting({ jobs }, missing) {
  const element = el("div", { class: "completing" });
  const refill = refiller(element);
  const doing = el("p", { class: "muted" });
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  /** Nothing is asked for while another stage is being made, or after one has failed. */
  function wanted() {
    const isFree = jobs.canChange && !jobs.trouble && jobs.model.stages.every(({ status }) => status === "ready");
    return isFree ? jobs.offers.filter(({ id }) => missing().includes(id)) : [];
  }

  function update() {
    if (!wanted().length) {
      clearTimeout(timer);
      timer = undefined;
    } else timer ??= setTimeout(() => wanted().map(({ id }) => jobs.make(id)), READING_MS);
    const ids = missing();
    const working = jobs.stages.find((stage) => isWorking(stage) && ids.includes(stage.id));
    const refused = ids.find((id) => jobs.refusal(id));
    element.hidden = !ids.length;
    if (jobs.trouble) doing.textContent = `${troubleText(jobs.trouble).heading}.`;
    else if (working) doing.textContent = `More will follow. ${working.title}: ${progressText(working)}`;
    else if (refused) doing.textContent = jobs.refusal(refused) ?? "";
    else if (timer) doing.textContent = "More will follow, once this file has been lowered for XNNPACK.";
    else doing.textContent = "Partitions and memory are not covered, since this file was not lowered to a program.";
    const retried = !working && refused;
    refill(retried || "", () => [doing, retried && button("Retry", () => jobs.make(retried))]);
    return element;
  }
  jobs.subscribe(update);
  return update;
}
