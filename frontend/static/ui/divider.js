// A bar that the user drags, or moves with the arrow keys, to share room between two parts.
import { el } from "./dom.js";

/** @import { ViewStore } from "../state/store.js" */

const [LEAST, MOST] = [15, 85];

/** A saved page, or a browser that forbids it, has no storage. @param {string} name @param {number} [share] */
function remembered(name, share) {
  try {
    if (share) localStorage.setItem(`fromnode split ${name}`, String(share));
    return Number(localStorage.getItem(`fromnode split ${name}`));
  } catch {
    return 0;
  }
}

/** Its place is in the view. Where a link says nothing of it, it is where this user last left it.
 * @param {ViewStore} store @param {{ name: string, label: string, isAcross?: boolean }} what
 * @param {(share: number) => void} apply Gets the first part's share in percent, once one has been chosen. */
export function createDivider(store, { name, label, isAcross = false }, apply) {
  const bar = el("div", {
    class: isAcross ? "divider across" : "divider",
    role: "separator",
    tabindex: 0,
    "aria-label": label,
    "aria-orientation": isAcross ? "horizontal" : "vertical",
    "aria-valuemin": LEAST,
    "aria-valuemax": MOST,
    "aria-valuenow": 50,
  });
  /** @param {number} x @param {number} y */
  function shareAt(x, y) {
    const { left, top, width, height } = (bar.parentElement ?? bar).getBoundingClientRect();
    return Math.round(1000 * (isAcross ? (y - top) / height : (x - left) / width)) / 10;
  }
  const present = () => shareAt(bar.getBoundingClientRect().left, bar.getBoundingClientRect().top);
  /** @param {number} wanted */
  function move(wanted) {
    const share = Number(Math.max(LEAST, Math.min(MOST, wanted)).toFixed(1));
    remembered(name, share);
    const others = store.view.split.filter((it) => !it.startsWith(`${name},`));
    store.update({ split: [...others, `${name},${share}`].sort() }, {});
  }
  let applied = 0;
  let own = remembered(name);
  store.subscribe(() => {
    const linked = Number(store.view.split.find((it) => it.startsWith(`${name},`))?.slice(name.length + 1));
    own = linked || own;
    const share = own >= LEAST && own <= MOST ? own : 0;
    if (!share || share === applied) return;
    applied = share;
    bar.setAttribute("aria-valuenow", String(share));
    apply(share);
  });
  bar.addEventListener("focus", () => bar.setAttribute("aria-valuenow", String(present())));
  bar.addEventListener("pointerdown", (event) => bar.setPointerCapture(event.pointerId));
  bar.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (bar.hasPointerCapture(pointerId)) move(shareAt(clientX, clientY));
  });
  bar.addEventListener("keydown", (event) => {
    const step = [-3, 3][(isAcross ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"]).indexOf(event.key)];
    if (!step) return;
    event.stopPropagation();
    move((applied || present()) + step);
  });
  return bar;
}
