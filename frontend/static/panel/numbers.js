// The Numbers tab: accuracy reports and the user's tables, and the ways to add them.
import { request } from "../api.js";
import { button, el, fill, messageOf, showError } from "../dom.js";
import { accuracyOverlays, accuracyReport } from "./accuracy.js";
import { remark, section } from "./parts.js";
import { tableOverlays, tableReport } from "./user-table.js";

/** @import { Child } from "../dom.js" */
/** @import { Feature } from "../viewer/features.js" */
/** @import { Viewer } from "../viewer/viewer.js" */

/** Sends a form that yields numbers, and shows them. @param {Viewer} viewer @param {string} route @param {FormData} body */
async function attach(viewer, route, body) {
  const { id, numbers } = await (await request(`${viewer.supply.path}/${route}`, { method: "POST", body })).json();
  viewer.numbers.set(id, numbers);
  viewer.update({ tab: "numbers", overlay: `numbers:${id}:0` });
}

/** @param {Viewer} viewer @param {File} file */
export function attachTable(viewer, file) {
  const body = new FormData();
  body.append("file", file);
  return attach(viewer, "numbers", body);
}

/** @param {Viewer} viewer */
function accuracyForm(viewer) {
  const pair = Boolean(viewer.model.files);
  const status = el("p", { class: "muted", role: "status" });
  const submit = el("button", {}, "Send the weights and measure");
  /** @param {string} label @param {HTMLElement} control */
  const field = (label, control) => el("label", {}, label, control);
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const body = new FormData(/** @type {HTMLFormElement} */ (event.target));
    if (!(/** @type {File} */ (body.get("inputs_file")).name)) body.delete("inputs_file");
    submit.disabled = true;
    fill(status, "Sending the weights and running both graphs…");
    await attach(viewer, "accuracy", body).then(
      () => fill(status),
      (error) => fill(status, el("span", { class: "alarm" }, messageOf(error))),
    );
    submit.disabled = false;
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
        { name: "inputs" },
        el("option", { value: "example" }, "The archive's examples"),
        el("option", { value: "random" }, "Seeded random values"),
      ),
    ),
    field("Or your own (.npz or .safetensors)", el("input", { type: "file", name: "inputs_file" })),
    submit,
    status,
  );
}

/** @param {Viewer} viewer @returns {Child[]} */
function additions(viewer) {
  const measurable = viewer.stages.has("quantized") || viewer.model.stages.some(({ id }) => id === "edge");
  /** @param {Event} event */
  function onchange({ target }) {
    const file = /** @type {HTMLInputElement} */ (target).files?.[0];
    if (file) attachTable(viewer, file).catch(showError);
  }
  const about = "A CSV or JSON keyed by node name or debug handle. You can also drop it on the page.";
  return [
    // The form is kept, so that chosen files outlast a click in the graph.
    measurable &&
      section(
        "Measure accuracy",
        viewer.remember("accuracy form", [], () => accuracyForm(viewer)),
      ),
    section(
      "Your own numbers",
      el(
        "label",
        {},
        el("span", { class: "muted" }, about),
        el("input", { type: "file", accept: ".csv,.tsv,.txt,.json,.jsonl", onchange }),
      ),
    ),
  ];
}

/** @param {Viewer} viewer @param {string} id */
async function remove(viewer, id) {
  await request(`${viewer.supply.path}/numbers/${id}`, { method: "DELETE" });
  viewer.numbers.delete(id);
  viewer.update({ overlay: "" });
}

/** @type {Feature} */
export const numbersFeature = {
  id: "numbers",
  title: "Numbers",
  applies: (viewer) => viewer.canChange || viewer.numbers.size > 0,
  tab(viewer) {
    const [, chosen, column = "0"] = viewer.view.overlay.split(":");
    const id = viewer.numbers.has(chosen) ? chosen : [...viewer.numbers.keys()][0];
    const numbers = viewer.numbers.get(id);
    if (!numbers) return additions(viewer);
    const others = [...viewer.numbers].filter(([other]) => other !== id);
    return [
      el(
        "header",
        {},
        el("h2", {}, numbers.title),
        numbers.notes.map((note) => remark(note)),
      ),
      ...(numbers.kind === "accuracy"
        ? accuracyReport(viewer, numbers)
        : tableReport(viewer, numbers, id === chosen ? Number(column) : 0)),
      others.length > 0 &&
        section(
          "Other numbers",
          others.map(([other, { title }]) =>
            el(
              "p",
              {},
              button(title, () => viewer.update({ overlay: `numbers:${other}:0` }), { class: "link" }),
            ),
          ),
        ),
      ...(viewer.canChange
        ? [button("Remove these numbers", () => remove(viewer, id).catch(showError)), ...additions(viewer)]
        : []),
    ];
  },
  overlays: (viewer) =>
    [...viewer.numbers].flatMap(([id, numbers]) =>
      numbers.kind === "accuracy" ? accuracyOverlays(id, numbers) : tableOverlays(viewer, id, numbers),
    ),
};
