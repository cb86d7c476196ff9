// One scene under a camera. It draws only what is near the viewport, and tells its owner what was tapped.

import { el, oncePerFrame, svg } from "../ui/dom.js";
import { fitted, itemAt, panned, SMALLEST_TEXT_ZOOM, viewport, withinReach, zoomed } from "./camera.js";
import { drawScene } from "./draw.js";
import { listenForGestures } from "./gestures.js";
import { sketch } from "./sketch.js";

/** @import { Marks, Rect, Scene } from "./scene.js" */
/** @import { Eye, Shot } from "./camera.js" */
/** @typedef {{ item: number, node: string | undefined, toggle: boolean }} Hit */
/**
 * @typedef {object} CanvasEvents
 * @property {(hit: Hit | null, event: PointerEvent, twice: boolean) => void} tap
 * @property {(hit: Hit | null) => void} hover
 * @property {(from: Eye) => void} steered The user moved the camera.
 * @property {() => void} painted
 */

const OVERDRAW = 0.3;
const GLIDE_MS = 220;

/** @param {Element | null} target @returns {Hit | null} */
function hitOf(target) {
  const item = target?.closest("[data-item]")?.getAttribute("data-item");
  const node = target?.closest("[data-node]")?.getAttribute("data-node") ?? undefined;
  return item ? { item: Number(item), node, toggle: Boolean(target?.closest("[data-toggle]")) } : null;
}

export class Canvas {
  /** @type {Scene | null} */
  scene = null;
  /** @type {Marks | null} */
  marks = null;
  /** Where the camera is, or is gliding to. @type {Eye} */
  eye = { x: 0, y: 0, zoom: 1 };
  /** Where it was at the last paint. */
  seen = this.eye;
  width = 0;
  height = 0;
  /** @type {Rect | null} */
  #drawn = null;
  /** @type {{ from: Eye, start: number } | null} */
  #glide = null;
  #events;
  #world = svg("g");
  #sketch = el("canvas", { class: "sketch", hidden: true });
  #repaint = oncePerFrame(() => this.paint());

  /** @param {CanvasEvents} events */
  constructor(events) {
    this.#events = events;
    this.element = el("div", { class: "canvas" }, this.#sketch, svg("svg", { "aria-hidden": "true" }, this.#world));
    listenForGestures(this.element, {
      pan: (dx, dy) => this.steer((shot) => panned(shot, dx, dy)),
      zoom: (factor, x, y) => this.zoomBy(factor, x, y),
      tap: (target, event, twice) => events.tap(hitOf(target) ?? this.#hitInSketch(event), event, twice),
      hover: (target) => events.hover(hitOf(target)),
    });
    new ResizeObserver(() => {
      this.measure();
      this.#repaint();
    }).observe(this.element);
  }

  /** @returns {Shot | null} the scene from where the camera is, or is gliding to */
  get shot() {
    const { scene, width, height, eye } = this;
    return scene && { scene, width, height, eye };
  }

  /** @returns {Shot | null} the scene as it was last painted */
  get paintedShot() {
    return this.shot && { ...this.shot, eye: this.seen };
  }

  measure() {
    [this.width, this.height] = [this.element.clientWidth, this.element.clientHeight];
  }

  /** @param {Scene | null} scene @param {Marks | null} marks */
  show(scene, marks) {
    this.scene = scene;
    this.marks = marks;
    this.#drawn = null;
    this.#repaint();
  }

  /** @param {Eye} eye @param {boolean} [glide] */
  look(eye, glide = false) {
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const near = Math.abs(eye.y - this.seen.y) * eye.zoom < 3 * this.height;
    this.#glide = glide && near && !calm ? { from: this.seen, start: performance.now() } : null;
    this.eye = eye;
    if (!this.#glide) this.seen = eye;
    this.#repaint();
  }

  /** Moves the camera for the user. @param {(shot: Shot) => Eye} move */
  steer(move) {
    const { shot } = this;
    if (!shot) return;
    this.look(withinReach(shot, move(shot)));
    this.#events.steered(shot.eye);
  }

  /** @param {number} factor @param {number} [x] @param {number} [y] */
  zoomBy(factor, x, y) {
    this.steer((shot) => zoomed(shot, factor, x, y));
  }

  fit() {
    this.steer(fitted);
  }

  /** @param {PointerEvent} event @returns {Hit | null} */
  #hitInSketch({ offsetX, offsetY }) {
    const shot = this.paintedShot;
    const item = shot && !this.#sketch.hidden && itemAt(shot, offsetX, offsetY);
    return item ? { item, node: shot.scene.tree.items[item].node?.id, toggle: false } : null;
  }

  #advance() {
    const progress = this.#glide ? (performance.now() - this.#glide.start) / GLIDE_MS : 1;
    if (!this.#glide || progress >= 1) {
      this.#glide = null;
      this.seen = this.eye;
      return;
    }
    const { from } = this.#glide;
    /** @param {keyof Eye} key */
    const between = (key) => this.eye[key] + (from[key] - this.eye[key]) * (1 - progress) ** 3;
    this.seen = { x: between("x"), y: between("y"), zoom: between("zoom") };
    this.#repaint();
  }

  paint() {
    this.#advance();
    const { paintedShot: shot, marks } = this;
    const far = this.seen.zoom < SMALLEST_TEXT_ZOOM;
    this.#sketch.hidden = !(shot && far);
    if (shot && marks && !far) this.#drawNear(shot, marks);
    else {
      this.#world.replaceChildren();
      this.#drawn = null;
      if (shot && marks) sketch(this.#sketch, shot.scene, marks, viewport(shot));
    }
    this.#events.painted();
  }

  /** @param {Shot} shot @param {Marks} marks */
  #drawNear(shot, marks) {
    const { left, top, right, bottom } = viewport(shot);
    const drawn = this.#drawn;
    if (!drawn || top < drawn.top || bottom > drawn.bottom || left < drawn.left || right > drawn.right) {
      this.#drawn = viewport(shot, OVERDRAW);
      this.#world.replaceChildren(...drawScene(shot.scene, marks, this.#drawn));
      this.#world.classList.toggle("tracing", Boolean(marks.traced));
    }
    const { zoom } = shot.eye;
    this.#world.setAttribute(
      "transform",
      `translate(${Math.round(-left * zoom)} ${Math.round(-top * zoom)}) scale(${zoom})`,
    );
  }
}
