// The start page's list of stored models.
import { call, modelPage, request, statusOf } from "../state/server.js";
import { button, el, fill } from "../ui/dom.js";
import { showRefusal, signOutButton } from "./session.js";

/** @import { Model, Models } from "../../schema" */

const FIRST_SHOWN = 12;

/** @param {Model} model @param {() => Promise<void>} refresh */
function row({ id, name, created, shared }, refresh) {
  const item = el("li");
  /** @param {RequestInit} options */
  async function change(options, route = "") {
    item.inert = true;
    try {
      // A model that someone else has deleted only has to leave the list.
      await request(`api/models/${id}${route}`, options).catch((error) => {
        if (statusOf(error) !== 404 || options.method !== "DELETE") throw error;
      });
      await refresh();
    } catch (error) {
      showRefusal(error);
    }
    item.inert = false;
  }
  const cancel = () => button("Cancel", show, { class: "quiet" });

  function show() {
    const when = new Date(created * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    fill(
      item,
      el("a", { href: modelPage(id) }, name),
      shared && el("span", { class: "tag" }, "shared"),
      shared && button("Revoke", confirmRevoke, { class: "quiet", "aria-label": `Revoke the links to ${name}` }),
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
    input.addEventListener("keydown", ({ key }) => key === "Escape" && show());
    fill(item, el("form", { onsubmit }, input, el("button", {}, "Save"), cancel()));
    input.select();
  }
  /** @param {string} question @param {string} action @param {string} route */
  function confirm(question, action, route) {
    // The second click of a double click lands on whatever has taken the first button's place.
    const single =
      (/** @type {() => unknown} */ act) =>
      (/** @type {MouseEvent} */ { detail }) =>
        detail < 2 && act();
    const keep = button("Cancel", single(show), { class: "quiet" });
    const act = single(() => change({ method: "DELETE" }, route));
    fill(item, el("p", {}, question), button(action, act, { class: "danger" }), keep);
    keep.focus();
  }
  const confirmDelete = () => confirm(`Delete ${name}? Links to it will stop working.`, "Delete", "");
  const confirmRevoke = () => confirm(`Revoke every link to ${name}?`, "Revoke", "/share");
  show();
  return item;
}

/** @param {(error: unknown) => void} onFailure */
export function createRecent(onFailure) {
  const section = el("section", { class: "recent" });
  let shown = FIRST_SHOWN;
  async function refresh() {
    /** @type {Models} */
    const { models, access } = await call(`api/models?limit=${shown + 1}`);
    function more() {
      shown *= 4;
      refresh().catch(showRefusal);
    }
    const rows = models.slice(0, shown).map((model) => row(model, refresh));
    const rest = models.length > shown && button("Show more", more);
    const recent = rows.length ? [el("h2", {}, "Recent models"), el("ul", {}, rows), rest] : [];
    fill(section, recent, access === "member" && signOutButton());
  }
  refresh().catch(onFailure);
  // Back can bring the whole page out of the browser's memory, as it was left.
  addEventListener("pageshow", ({ persisted }) => persisted && section.isConnected && refresh().catch(onFailure));
  return section;
}
