// Turns pointer and wheel events on a surface into pans, zooms and taps.

/**
 * @typedef {object} Gestures
 * @property {(dx: number, dy: number) => void} pan
 * @property {(factor: number, x: number, y: number) => void} zoom About a point of the surface.
 * @property {(target: Element, event: PointerEvent, twice: boolean) => void} tap
 * @property {(target: Element | null) => void} hover
 */

const DRAG_PIXELS = 4;
const DOUBLE_TAP_MS = 350;

/** @param {HTMLElement} surface @param {Gestures} gestures */
export function listenForGestures(surface, { pan, zoom, tap, hover }) {
  /** @type {Map<number, PointerEvent>} */
  const pointers = new Map();
  /** @type {PointerEvent | null} The press that is still a tap if it ends without moving. */
  let press = null;
  /** @type {PointerEvent | null} */
  let lastTap = null;
  /** @param {MouseEvent} a @param {MouseEvent} b */
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  /** @param {number} factor @param {MouseEvent} event */
  function zoomAt(factor, { clientX, clientY }) {
    const { left, top } = surface.getBoundingClientRect();
    zoom(factor, clientX - left, clientY - top);
  }

  surface.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    pointers.set(event.pointerId, event);
    press = pointers.size === 1 ? event : null;
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return hover(/** @type {Element} */ (event.target));
    if (press && distance(press, event) < DRAG_PIXELS) return;
    press = null;
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    if (other) zoomAt(distance(event, other) / Math.max(1, distance(last, other)), other);
    else pan(event.clientX - last.clientX, event.clientY - last.clientY);
    pointers.set(event.pointerId, event);
  });
  surface.addEventListener("pointerup", (event) => {
    pointers.delete(event.pointerId);
    if (!press || event.button) return;
    const twice =
      !!lastTap && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS && distance(lastTap, event) < DRAG_PIXELS;
    lastTap = twice ? null : event;
    tap(/** @type {Element} */ (press.target), event, twice);
    press = null;
  });
  surface.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  surface.addEventListener("pointerleave", () => hover(null));
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = event.deltaMode ? 20 : 1;
      // A trackpad's pinch arrives as a wheel event with Ctrl held.
      if (event.ctrlKey || event.metaKey)
        zoomAt(Math.exp(-Math.max(-30, Math.min(30, event.deltaY * unit)) / 120), event);
      else pan(-event.deltaX * unit, -event.deltaY * unit);
    },
    { passive: false },
  );
}
