// A bar that the user drags, or moves with the arrow keys, to share width between two parts.
import { el } from "./dom.js";

/** @param {string} label @param {number} initial the left part's share, in percent @param {(share: number) => void} apply */
export function createDivider(label, initial, apply) {
  const bounds = { "aria-valuemin": 15, "aria-valuemax": 85, "aria-valuenow": initial };
  const bar = el("div", {
    class: "divider",
    role: "separator",
    tabindex: 0,
    "aria-label": label,
    "aria-orientation": "vertical",
    ...bounds,
  });
  /** @param {number} wanted */
  function move(wanted) {
    const share = Math.max(15, Math.min(85, wanted));
    bar.setAttribute("aria-valuenow", String(Math.round(share)));
    apply(share);
  }
  bar.addEventListener("pointerdown", (event) => bar.setPointerCapture(event.pointerId));
  bar.addEventListener("pointermove", ({ pointerId, clientX }) => {
    const whole = bar.parentElement?.getBoundingClientRect();
    if (whole && bar.hasPointerCapture(pointerId)) move((100 * (clientX - whole.left)) / whole.width);
  });
  bar.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -3, ArrowRight: 3 }[event.key];
    if (!step) return;
    event.stopPropagation();
    move(Number(bar.getAttribute("aria-valuenow")) + step);
  });
  return bar;
}
