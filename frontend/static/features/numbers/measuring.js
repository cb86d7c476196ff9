// The form that starts a measurement of accuracy, and the job's progress in its place.
import { isWorking } from "../../state/follower.js";
import { button, el, fill, refiller } from "../../ui/dom.js";
import { remark, section, withCode } from "../../ui/parts.js";
import { progressBar, progressText, troubleText } from "../../ui/progress.js";

/** @import { JobFollower } from "../../state/follower.js" */

/** The server runs the first two graphs again, from the .pt2 files of a quantized pair or of a plain lowering.
 * An ETRecord or a recording can look like the latter, but only a .pt2 has both generated code and a plan on offer.
 * @param {JobFollower} jobs */
export function canMeasure(jobs) {
  const { files, stages } = jobs.model;
  const isPt2 = jobs.promising("code").length > 0 && jobs.promising("plan").length > 0;
  return Boolean(files || isPt2) && stages.length > 1 && !stages[1].holds?.length && stages[1].status !== "failed";
}

/** @param {JobFollower} jobs */
function filesForm(jobs) {
  const pair = Boolean(jobs.model.files);
  /** @param {string} label @param {HTMLElement} control */
  const field = (label, control) => el("label", {}, label, control);
  const own = el("input", { type: "file", name: "inputs_file" });
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const body = new FormData(/** @type {HTMLFormElement} */ (event.target));
    if (!(/** @type {File} */ (body.get("inputs_file")).name)) body.delete("inputs_file");
    jobs.measure(body);
    // It would otherwise go on overruling the menu.
    own.value = "";
  }
  return el(
    "form",
    { onsubmit },
    remark("This needs the real weights. The server runs both graphs, keeps the statistics and deletes the weights."),
    field(
      pair ? "Both .pt2 files" : "The .pt2 file",
      el("input", { type: "file", name: "files", multiple: pair, required: true }),
    ),
    field(
      "Inputs",
      el(
        "select",
        { name: "inputs", onchange: () => Object.assign(own, { value: "" }) },
        el("option", { value: "example" }, "The archive's examples"),
        el("option", { value: "random" }, "Seeded random values"),
      ),
    ),
    field("Or your own (.npz or .safetensors)", own),
    el("button", {}, "Send the weights and measure"),
  );
}

/** @param {JobFollower} jobs @param {(report: string) => void} finished Called when a job that was seen at work ends well. */
export function createMeasuring(jobs, finished) {
  const form = filesForm(jobs);
  const status = el("div", { class: "measuring", role: "status" });
  const refill = refiller(status);
  // A screen reader would otherwise be told of every second.
  const doing = el("p", { class: "muted", "aria-live": "off" });
  const bar = progressBar("Measuring accuracy");
  let wasBusy = false;

  jobs.subscribe(() => {
    const { sendingWeights: sending, measurementRefusal: refusal } = jobs;
    const job = jobs.model.measurement;
    const busy = sending || isWorking(job);
    const trouble = busy && jobs.trouble && troubleText(jobs.trouble);
    const error = refusal ?? (busy ? undefined : job?.error);
    form.hidden = busy;
    fill(doing, withCode(sending || !job ? "Sending the weights" : progressText(job)));
    bar.hidden = !sending && job?.status === "pending";
    refill([busy, sending, trouble, error], () => {
      if (trouble) return [el("p", { class: "alarm verdict" }, trouble.heading), remark(trouble.text)];
      return [
        busy && bar,
        busy && doing,
        error && el("p", { class: "alarm" }, error),
        busy && !sending && button("Cancel", () => jobs.cancelMeasurement()),
      ];
    });
    if (wasBusy && !busy && !refusal && job?.numbers) finished(job.numbers);
    // The form is hidden meanwhile, so what takes its place or follows it can lie past the panel's edge.
    if (wasBusy ? !busy && error : sending) requestAnimationFrame(() => status.scrollIntoView({ block: "nearest" }));
    wasBusy = busy;
  });
  return section("Measure accuracy", form, status);
}
