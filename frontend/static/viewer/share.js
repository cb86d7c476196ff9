// The Share button.
import { button, el, toast } from "../dom.js";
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
    const link = address.link();
    // Browsers give no clipboard to a page that is neither on loopback nor on HTTPS.
    const copied = await navigator.clipboard?.writeText(link).then(
      () => true,
      () => false,
    );
    const field = el("input", { class: "mono", readonly: true, value: link, "aria-label": "Link to this view" });
    toast(
      [el("strong", {}, copied ? "Link copied" : "Copy this link"), field, ...reach(viewer, address, link)],
      "lasting",
    );
    if (!copied) field.select();
  }
  return button("Share", share, { class: "primary" });
}
