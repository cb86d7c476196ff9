// What a link shows when its model is not on this server: a place to drop the file again.
import { el } from "../ui/dom.js";
import { showDeadEnd } from "./start.js";

/** @param {string} cause @param {(files: File[]) => void} open */
export function showDeadLink(cause, open) {
  showDeadEnd("This link opens nothing", cause);
  const input = el("input", { type: "file", multiple: true, class: "unseen" });
  input.addEventListener("change", () => {
    open([...(input.files ?? [])]);
    input.value = "";
  });
  const zone = el(
    "label",
    { class: "drop-zone" },
    input,
    el("strong", {}, "Drop its files here, or ", el("span", { class: "choose" }, "choose them")),
    el("span", { class: "muted" }, "They open on the view that this link holds."),
  );
  document.querySelector("[role=alert]")?.after(zone);
}
