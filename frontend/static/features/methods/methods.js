// The chooser of a method, for a model that has several.
import { el } from "../../ui/dom.js";

/** @type {import("../../ui/feature.js").Feature} */
export const methods = {
  start({ store, shown }) {
    const names = shown.methods();
    if (names.length < 2) return {};
    const options = names.map((name) => el("option", { value: name }, name));
    const chooser = el("select", { class: "mono", "aria-label": "Method", title: "Method" }, options);
    chooser.addEventListener("change", () => store.update(shown.switchingTo(chooser.value)));
    store.subscribe(() => {
      const method = shown.method() ?? "";
      if (chooser.value !== method) chooser.value = method;
    });
    return { inHeader: chooser };
  },
};
