// The start page's list of stored models.
import { call, modelPage, request } from "../state/server.js";
import { button, el, fill, showError } from "../ui/dom.js";

/** @import { Model } from "../../schema" */

const FIRST_SHOWN = 12;

/** @param {Model} model @param {() => Promise<void>} refresh */
function row({ id, name, created }, refresh) {
  const item = el("li");
  /** @param {RequestInit} options */
  const change = (options) => request(`api/models/${id}`, options).then(refresh).catch(showError);
  const cancel = () => button("Cancel", show, { class: "quiet" });

  function show() {
    const when = new Date(created * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    fill(
      item,
      el("a", { href: modelPage(id) }, name),
      el("span", { class: "muted" }, when),
      button("Rename", rename, { class: "quiet", "aria-label": `Rename ${name}` }),
      button("Delete", confirmDelete, { class: "quiet", "aria-label": `Delete ${name}` }),
    );
  }
  function rename() {
    const input = el("input", { value: name, required: true, maxlength: 200, "aria-label": "New name" });
    /** @param {SubmitEvent} event */
    function onsubmit(event) {
      event.preventDefault();
      change({
        method: "PATCH",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ name: input.value }),
      });
    }
    fill(item, el("form", { onsubmit }, input, el("button", {}, "Save"), cancel()));
    input.select();
  }
  function confirmDelete() {
    const keep = cancel();
    fill(
      item,
      el("p", {}, `Delete ${name}? Links to it will stop working.`),
      button("Delete", () => change({ method: "DELETE" }), { class: "danger" }),
      keep,
    );
    keep.focus();
  }
  show();
  return item;
}

/** @param {(error: unknown) => void} onFailure */
export function createRecent(onFailure) {
  const section = el("section", { class: "recent" });
  let shown = FIRST_SHOWN;
  async function refresh() {
    /** @type {{ models: Model[] }} */
    const { models } = await call(`api/models?limit=${shown + 1}`);
    function more() {
      shown *= 4;
      refresh().catch(showError);
    }
    const rows = models.slice(0, shown).map((model) => row(model, refresh));
    const rest = models.length > shown && button("Show more", more);
    fill(section, rows.length ? [el("h2", {}, "Recent models"), el("ul", {}, rows), rest] : []);
  }
  refresh().catch(onFailure);
  return section;
}
