// Choosing a backend and its options. What was chosen outlasts the redrawing of the tab.
import { withOptions } from "../../state/options.js";
import { button, el, fill } from "../../ui/dom.js";

/** @import { Offer, Option } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */
/** @import { Child } from "../../ui/dom.js" */

/** @param {Option} option @param {Record<string, string | boolean>} values */
function field({ name, about, choices, default: usual }, values) {
  const [value, key] = [values[name] ?? usual, { "data-key": `option ${name}` }];
  const control = choices
    ? el(
        "select",
        key,
        choices.map((choice) => el("option", { selected: choice === value }, choice)),
      )
    : el("input", { type: "checkbox", checked: value === true, ...key });
  control.addEventListener("change", () => {
    values[name] = control instanceof HTMLInputElement ? control.checked : control.value;
  });
  return el("label", {}, el("span", {}, el("code", {}, name), el("div", { class: "muted footnote" }, about)), control);
}

/** @param {Pick<Owners, "store" | "jobs" | "shown">} owners @returns {(folded: boolean) => Child} */
export function createBackendForm({ store, jobs, shown }) {
  /** @type {Record<string, string | boolean>} */
  const values = {};
  let [chosen, isOpen] = ["", false];

  /** @param {Offer} recipe */
  function show(recipe) {
    const stage = withOptions(recipe, values);
    isOpen = false;
    if (!jobs.model.stages.some(({ id, status }) => id === stage.id && status !== "failed")) jobs.propose(stage);
    store.showStage("right", stage.id);
  }

  /** @param {Offer[]} recipes */
  function form(recipes) {
    const find = () => recipes.find(({ id }) => id === chosen) ?? recipes[0];
    const choices = recipes.map(({ id, title }) => el("option", { value: id, selected: id === find().id }, title));
    const chooser = el("select", { "aria-label": "Backend", "data-key": "backend" }, choices);
    const settings = el("div", { class: "backend-form" });
    function draw() {
      const recipe = find();
      const fields = (recipe.options ?? []).map((option) => field(option, values));
      fill(
        settings,
        fields,
        button(`Show ${recipe.title}`, () => show(recipe)),
      );
    }
    chooser.addEventListener("change", () => {
      chosen = chooser.value;
      draw();
    });
    draw();
    return el("div", { class: "backend-form" }, chooser, settings);
  }

  return (folded) => {
    const recipes = shown.promising("partitions").flatMap((stage) => {
      const { id, title, holds = [], options } = stage;
      const isPlain = options?.every((option) => option.value === option.default);
      return isPlain && !holds.includes("instructions") ? { id, title, holds, options } : [];
    });
    if (!recipes.length || !jobs.canChange) return null;
    if (!folded) return form(recipes);
    const details = el(
      "details",
      { open: isOpen },
      el("summary", {}, "Try another backend, or other options"),
      form(recipes),
    );
    details.addEventListener("toggle", () => {
      if (details.isConnected) isOpen = details.open;
    });
    return details;
  };
}
