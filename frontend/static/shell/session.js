// Signing in to a server that has a token, and out again.
import { request, statusOf } from "../state/server.js";
import { button, el, fill, messageOf, showError, toast } from "../ui/dom.js";

/** @param {unknown} error */
export const needsToken = (error) => statusOf(error) === 401;

/** @param {string} token */
async function signIn(token) {
  const headers = { "Content-Type": "application/json" };
  await request("api/session", { method: "POST", headers, body: JSON.stringify({ token }) });
  await request("api/models?limit=1").catch((error) => {
    if (!needsToken(error)) throw error;
    throw new Error(
      "The token is right, but its cookie did not come back; let the browser and any proxy pass cookies.",
    );
  });
  location.reload();
}

export function signInForm() {
  const input = el("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-label": "Token",
  });
  const message = el("p", { class: "message error", role: "alert" });
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    signIn(input.value).catch((error) => fill(message, messageOf(error)));
  }
  return [el("form", { class: "sign-in", onsubmit }, input, el("button", { class: "primary" }, "Sign in")), message];
}

/** Shows an error, with the form to sign in if that would help. @param {unknown} error */
export function showRefusal(error) {
  const wantsToken = needsToken(error) || (statusOf(error) === 403 && messageOf(error).includes("sign in"));
  if (!wantsToken) return showError(error);
  toast([el("p", {}, messageOf(error)), ...signInForm()], "error");
  /** @type {HTMLElement | null} */ (document.querySelector(".toast input"))?.focus();
}

export function signOutButton() {
  const signOut = () => request("api/session", { method: "DELETE" }).then(() => location.reload(), showError);
  return button("Sign out", signOut, { class: "quiet sign-out" });
}

/** Says that a link only reads, and lets a member who is not signed in do so without losing the view. */
export function readOnlyButton() {
  function explain() {
    const about = "This link reads one model and changes nothing. To make stages or add numbers, enter the token.";
    toast([el("p", {}, about), ...signInForm()], "lasting");
    /** @type {HTMLElement | null} */ (document.querySelector(".toast input"))?.focus();
  }
  return button("Read-only", explain, { class: "quiet muted" });
}
