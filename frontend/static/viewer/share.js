// The Share button.
import { button, el, toast } from "../dom.js";

/** @import { Address } from "./address.js" */

/** @param {Address} address */
export function shareButton(address) {
  async function share() {
    const link = address.link();
    // Browsers give no clipboard to a page that is neither on loopback nor on HTTPS.
    const copied = await navigator.clipboard?.writeText(link).then(
      () => true,
      () => false,
    );
    const field = el("input", { class: "mono", readonly: true, value: link, "aria-label": "Link to this view" });
    toast([el("strong", {}, copied ? "Link copied" : "Copy this link"), field], "lasting");
    if (!copied) field.select();
  }
  return button("Share", share, { class: "primary" });
}
