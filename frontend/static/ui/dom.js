// Builds elements. Text always goes in as text, so nothing from a file can become markup.

/** @typedef {globalThis.Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {(Child | Child[])[]} children */
function build(element, attributes, children) {
  for (const name in attributes) {
    const value = attributes[name];
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} [attributes] @param {(Child | Child[])[]} children */
export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes} [attributes] @param {(Child | Child[])[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Element} element @param {(Child | Child[])[]} children */
export function fill(element, ...children) {
  element.replaceChildren();
  build(element, {}, children);
}

/** Refills an element only when what it shows has changed, so that a button under the pointer stays.
 * @param {Element} element @returns {(shows: unknown, content: () => Child | Child[]) => void} */
export function refiller(element) {
  let filledWith = "";
  return (shows, content) => {
    const key = JSON.stringify(shows);
    if (key !== filledWith) fill(element, content());
    filledWith = key;
  };
}

/** @param {Child | Child[]} label @param {(event: MouseEvent) => unknown} onclick @param {Attributes} [attributes] */
export const button = (label, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, label);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Shows a sentence over the page. A plain one leaves by itself.
 * @param {Child | Child[]} content @param {"plain" | "lasting" | "error"} [kind] */
export function toast(content, kind = "plain") {
  document.querySelector(".toast")?.remove();
  const close = button("×", () => note.remove(), { class: "quiet", "aria-label": "Dismiss" });
  const role = kind === "error" ? "alert" : "status";
  const note = el("div", { class: `toast ${kind}`, role }, el("div", {}, content), close);
  document.body.append(note);
  if (kind === "plain") setTimeout(() => note.remove(), 4000);
}

/** Once its cause has gone. @param {string} words that it holds */
export function dropToast(words) {
  const note = document.querySelector(".toast");
  if (note?.textContent?.includes(words)) note.remove();
}

// A note lies above everything else, so Esc is its first.
globalThis.addEventListener?.(
  "keydown",
  (event) => {
    const note =
      event.key === "Escape" &&
      !document.querySelector("dialog[open], :popover-open") &&
      document.querySelector(".toast");
    if (!note) return;
    note.remove();
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/** @param {unknown} error */
export const showError = (error) => toast(messageOf(error), "error");

/** Calls `work` at most once a frame, however often it is asked for. @param {() => void} work */
export function oncePerFrame(work) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      work();
    });
  };
}

/** As `oncePerFrame`, but once that frame is on screen: for what the user does not wait for. @param {() => void} work */
export const afterPaint = (work) => oncePerFrame(() => setTimeout(work));
