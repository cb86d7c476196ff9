// Draws a scene as bare rectangles on a canvas: for the minimap, and for zoom levels at which no text is legible.
import { COUNTERPART, itemsIn, UPSTREAM } from "./scene.js";

/** @import { Marks, Rect, Scene } from "./scene.js" */

/** @param {Scene} scene @param {Marks} marks @param {number} item @returns {[layer: number, colour: string]} */
function colourOf({ tree, layout }, { strongest, found, painter }, item) {
  if (layout.open[item]) return [0, "--sketch-group"];
  if (strongest[item] >= COUNTERPART) return [4, "--provenance"];
  if (found[item]) return [3, "--found-line"];
  const { node } = tree.items[item];
  const tone = node && painter?.paint(node)?.tone;
  if (tone) return [2, `--tone-${tone}`];
  return strongest[item] === UPSTREAM ? [2, "--dataflow"] : [1, "--sketch-box"];
}

/** Fills the canvas with what lies in `rect`, stretched to fit.
 * @param {HTMLCanvasElement} canvas @param {Scene} scene @param {Marks} marks @param {Rect} rect */
export function sketch(canvas, scene, marks, rect) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) return;
  const { x, y, width, height } = scene.layout;
  const [scaleX, scaleY] = [canvas.width / (rect.right - rect.left), canvas.height / (rect.bottom - rect.top)];
  /** @type {Map<string, { layer: number, rects: number[] }>} */
  const batches = new Map();
  for (const item of itemsIn(scene, rect)) {
    const [layer, colour] = colourOf(scene, marks, item);
    if (layer === 0 && height[item] * scaleY < 4) continue;
    const least = layer >= 3 ? 3 : 1;
    const left = Math.round((x[item] - rect.left) * scaleX);
    const top = Math.round((y[item] - rect.top) * scaleY);
    const [across, down] = [Math.round(width[item] * scaleX), Math.round(height[item] * scaleY)];
    const batch = batches.get(colour) ?? { layer, rects: [] };
    batches.set(colour, batch);
    // Thousands of boxes can fall on the same pixels.
    if (batch.rects.at(-4) === left && batch.rects.at(-3) === top) continue;
    batch.rects.push(left, top, Math.max(least, across), Math.max(least, down));
  }
  const style = getComputedStyle(canvas);
  for (const [colour, { rects }] of [...batches].sort((a, b) => a[1].layer - b[1].layer)) {
    context.fillStyle = style.getPropertyValue(colour);
    for (let at = 0; at < rects.length; at += 4)
      context.fillRect(rects[at], rects[at + 1], rects[at + 2], rects[at + 3]);
  }
}
