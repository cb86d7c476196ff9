// The Share button.
import { call, ROOT, request } from "../state/server.js";
import { button, el, toast } from "../ui/dom.js";
import { showRefusal } from "./session.js";

const LOOPBACK = /^(127\.\d+\.\d+\.\d+|\[::1\]|(.*\.)?localhost|0\.0\.0\.0)$/;

/** Says who can open a link. @param {string} link @param {(() => void) | null} saveStandalone */
function reach(link, saveStandalone) {
  if (!saveStandalone) return [el("p", {}, "It names this file, so send the file along with it.")];
  if (!LOOPBACK.test(new URL(link).hostname)) return [];
  return [
    el("p", {}, "It works only on this machine. For anyone else, send the standalone file, which needs no server."),
    button("Download the standalone file", saveStandalone),
  ];
}

/** @param {string | null} path The model's route. @param {boolean} member Whether a link needs a key of its own.
 * @param {() => string} viewLink @param {(() => void) | null} saveStandalone Null in a saved page. */
export function shareButton(path, member, viewLink, saveStandalone) {
  async function share() {
    const here = new URL(viewLink());
    // A link that has died while this page was open must not be handed on.
    if (path && !member) await request(path);
    const link = member
      ? new URL((await call(`${path}/share`, { method: "POST" })).url + here.hash, ROOT ?? "").href
      : here.href;
    const revoke = () =>
      request(`${path}/share`, { method: "DELETE" }).then(
        () => toast("Every link to this model has stopped working."),
        showRefusal,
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
      [el("strong", {}, copied ? "Link copied" : "Copy this link"), field, ...team, ...reach(link, saveStandalone)],
      "lasting",
    );
    if (!copied) field.select();
  }
  return button("Share", () => share().catch(showRefusal), { class: "primary" });
}
