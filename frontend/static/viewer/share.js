// The Share button.
import { call, ROOT, request } from "../api.js";
import { button, el, showError, toast } from "../dom.js";
import { saveStandalone } from "../export/menu.js";

/** @import { Address } from "./address.js" */
/** @import { Viewer } from "./viewer.js" */

const LOOPBACK = /^(127\.\d+\.\d+\.\d+|\[::1\]|(.*\.)?localhost|0\.0\.0\.0)$/;

/** @param {Viewer} viewer @param {Address} address @param {string} link */
function reach(viewer, address, link) {
  if (!viewer.supply.path) return [el("p", {}, "It names this file, so send the file along with it.")];
  if (!LOOPBACK.test(new URL(link).hostname)) return [];
  return [
    el("p", {}, "It works only on this machine. For anyone else, send the standalone file, which needs no server."),
    button("Download the standalone file", () => saveStandalone(viewer, address)),
  ];
}

/** @param {Viewer} viewer @param {Address} address */
export function shareButton(viewer, address) {
  async function share() {
    const { path } = viewer.supply;
    const member = viewer.model.access === "member";
    const here = new URL(address.link());
    const link = member
      ? new URL((await call(`${path}/share`, { method: "POST" })).url + here.hash, ROOT ?? "").href
      : here.href;
    const revoke = () =>
      request(`${path}/share`, { method: "DELETE" }).then(
        () => toast("Every link to this model has stopped working."),
        showError,
      );
    const team = member
      ? [el("p", {}, "Anyone who has it can read this one model."), button("Revoke this model's links", revoke)]
      : [];
    // Browsers give no clipboard to a page that is neither on loopback nor on HTTPS.
    const copied = await navigator.clipboard?.writeText(link).then(
      () => true,
      () => false,
    );
    const field = el("input", { class: "mono", readonly: true, value: link, "aria-label": "Link to this view" });
    toast(
      [el("strong", {}, copied ? "Link copied" : "Copy this link"), field, ...team, ...reach(viewer, address, link)],
      "lasting",
    );
    if (!copied) field.select();
  }
  return button("Share", () => share().catch(showError), { class: "primary" });
}
