// The whole scene in a strip at the pane's edge. A model is far taller than wide, so the two axes scale apart.

import { afterPaint, el } from "../ui/dom.js";
import { viewport } from "./camera.js";
import { rectOf } from "./scene.js";
import { sketch } from "./sketch.js";

/** @import { Canvas } from "./canvas.js" */

/** @param {Canvas} canvas */
export function createMinimap(canvas) {
  const picture = el("canvas");
  const frame = el("div", { class: "window" });
  const element = el("div", { class: "minimap", hidden: true, "aria-hidden": "true" }, picture, frame);
  /** @type {unknown[]} */
  let drawnFor = [];
  const dark = matchMedia("(prefers-color-scheme: dark)");

  /** @param {PointerEvent} event */
  function jump(event) {
    if (!canvas.scene || !event.buttons) return;
    element.setPointerCapture(event.pointerId);
    const { top, height } = element.getBoundingClientRect();
    canvas.steer(({ eye, scene }) => ({ ...eye, y: ((event.clientY - top) / height) * scene.layout.height[0] }));
  }
  element.addEventListener("pointerdown", jump);
  element.addEventListener("pointermove", jump);

  const redraw = afterPaint(() => {
    const { scene, marks } = canvas;
    if (scene && marks && !element.hidden) sketch(picture, scene, marks, rectOf(scene.layout, 0));
    else drawnFor = [];
  });

  function update() {
    const { paintedShot: shot, marks } = canvas;
    if (!shot || !marks) {
      element.hidden = true;
      return;
    }
    const { scene } = shot;
    const [whole, view] = [rectOf(scene.layout, 0), viewport(shot)];
    element.hidden = view.top <= 0 && view.bottom >= whole.bottom;
    if (element.hidden) return;
    const wanted = [scene, marks, canvas.height, dark.matches];
    if (wanted.some((part, index) => part !== drawnFor[index])) redraw();
    drawnFor = wanted;
    const [top, bottom] = [view.top, view.bottom].map((y) => Math.max(0, Math.min(100, (100 * y) / whole.bottom)));
    Object.assign(frame.style, { top: `${top}%`, height: `${bottom - top}%` });
  }
  return { element, update };
}
