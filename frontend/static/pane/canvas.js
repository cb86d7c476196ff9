// One scene under a camera. It draws only what is near the viewport, and tells its owner what was tapped.
import { el, oncePerFrame, svg } from "../dom.js";
import { ZOOM } from "../view/link.js";
import { drawScene } from "./draw.js";
import { listenForGestures } from "./gestures.js";
import { itemsIn, rectOf } from "./scene.js";
import { sketch } from "./sketch.js";

/** @import { Marks, Rect, Scene } from "./scene.js" */
/** The point of the scene at the middle of the viewport. @typedef {{ x: number, y: number, zoom: number }} Eye */
/** @typedef {{ item: number, node: string | undefined, toggle: boolean }} Hit */
/**
 * @typedef {object} CanvasEvents
 * @property {(hit: Hit | null, event: PointerEvent, twice: boolean) => void} tap
 * @property {(hit: Hit | null) => void} hover
 * @property {(from: Eye) => void} steered The user moved the camera.
 * @property {() => void} painted
 */

const SMALLEST_TEXT_ZOOM = 0.3;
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
      pan: (dx, dy) =>
        this.steer({
          ...this.eye,
          x: this.eye.x - dx / this.#across(this.eye.zoom),
          y: this.eye.y - dy / this.eye.zoom,
        }),
      zoom: (factor, x, y) => this.zoomBy(factor, x, y),
      tap: (target, event, twice) => events.tap(hitOf(target) ?? this.#hitInSketch(event), event, twice),
      hover: (target) => events.hover(hitOf(target)),
    });
    new ResizeObserver(() => {
      this.measure();
      this.#repaint();
    }).observe(this.element);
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

  /** Moves the camera for the user, who cannot lose the graph off screen. @param {Eye} eye */
  steer({ x, y, zoom }) {
    if (!this.scene) return;
    const from = this.eye;
    /** @param {number} at @param {number} size @param {number} viewport */
    const within = (at, size, viewport) => Math.max(-0.4 * viewport, Math.min(size + 0.4 * viewport, at));
    const { width, height } = this.scene.layout;
    this.look({
      x: within(x, width[0], this.width / this.#across(zoom)),
      y: within(y, height[0], this.height / zoom),
      zoom,
    });
    this.#events.steered(from);
  }

  /** @param {number} factor @param {number} [x] @param {number} [y] */
  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const least = Math.min(SMALLEST_TEXT_ZOOM, this.fitted().zoom);
    const zoom = Math.max(least, Math.min(ZOOM.most, this.eye.zoom * factor));
    const dx = (x - this.width / 2) * (1 / this.#across(this.eye.zoom) - 1 / this.#across(zoom));
    const dy = (y - this.height / 2) * (1 / this.eye.zoom - 1 / zoom);
    this.steer({ x: this.eye.x + dx, y: this.eye.y + dy, zoom });
  }

  /** Far out, only the height keeps shrinking: a whole model at one scale would be a hairline. @param {number} zoom */
  #across(zoom) {
    return Math.max(zoom, Math.min(SMALLEST_TEXT_ZOOM, (0.7 * this.width) / (this.scene?.layout.width[0] ?? 1)));
  }

  /** @returns {Eye} the whole scene */
  fitted() {
    const [width, height] = [this.scene?.layout.width[0] ?? 1, this.scene?.layout.height[0] ?? 1];
    const zoom = Math.max(ZOOM.least, Math.min(1, (this.width - 48) / width, (this.height - 24) / height));
    return { x: width / 2, y: height / 2, zoom };
  }

  /** @param {Eye} eye @param {number} [margin] in viewports @returns {Rect} */
  viewport({ x, y, zoom }, margin = 0) {
    const [dx, dy] = [this.width / this.#across(zoom), this.height / zoom].map((size) => size * (0.5 + margin));
    return { left: x - dx, right: x + dx, top: y - dy, bottom: y + dy };
  }

  /** @param {number} item @param {Eye} [eye] @returns {Rect} where a box is, in the viewport's pixels */
  screenRect(item, { x, y, zoom } = this.seen) {
    const { left, top, right, bottom } = rectOf(/** @type {Scene} */ (this.scene).layout, item);
    const across = this.#across(zoom);
    const [dx, dy] = [this.width / 2 - x * across, this.height / 2 - y * zoom];
    return { left: left * across + dx, right: right * across + dx, top: top * zoom + dy, bottom: bottom * zoom + dy };
  }

  /** The box, other than an open group, that is nearest to the middle of the viewport. */
  middleItem() {
    const { scene, eye } = this;
    if (!scene) return 0;
    const { x, y, width, height, open } = scene.layout;
    /** @param {number} item */
    const away = (item) =>
      Math.abs(y[item] + height[item] / 2 - eye.y) + Math.abs(x[item] + width[item] / 2 - eye.x) / 4;
    const near = itemsIn(scene, { ...this.viewport(eye), left: -Infinity, right: Infinity }).filter(
      (item) => !open[item],
    );
    return near.reduce((best, item) => (away(item) < away(best) ? item : best), near[0] ?? 0);
  }

  /** @param {PointerEvent} event @returns {Hit | null} */
  #hitInSketch({ offsetX, offsetY }) {
    const { scene } = this;
    if (!scene || this.#sketch.hidden) return null;
    const { left, top } = this.viewport(this.seen);
    const [x, y, slack] = [offsetX / this.#across(this.seen.zoom), offsetY / this.seen.zoom, 2 / this.seen.zoom];
    const spot = { left: left + x - 2, right: left + x + 2, top: top + y - slack, bottom: top + y + slack };
    const item = itemsIn(scene, spot).find((index) => !scene.layout.open[index]);
    return item ? { item, node: scene.tree.items[item].node?.id, toggle: false } : null;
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
    const { scene, marks } = this;
    this.#advance();
    const view = this.viewport(this.seen);
    const { zoom } = this.seen;
    const far = zoom < SMALLEST_TEXT_ZOOM;
    this.#sketch.hidden = !(scene && far);
    const drawn = this.#drawn;
    if (!scene || !marks || far) {
      this.#world.replaceChildren();
      this.#drawn = null;
      if (scene && marks) sketch(this.#sketch, scene, marks, view);
    } else if (
      !drawn ||
      view.top < drawn.top ||
      view.bottom > drawn.bottom ||
      view.left < drawn.left ||
      view.right > drawn.right
    ) {
      this.#drawn = this.viewport(this.seen, OVERDRAW);
      this.#world.replaceChildren(...drawScene(scene, marks, this.#drawn));
      this.#world.classList.toggle("tracing", Boolean(marks.traced));
    }
    const [dx, dy] = [-view.left * zoom, -view.top * zoom].map(Math.round);
    this.#world.setAttribute("transform", `translate(${dx} ${dy}) scale(${zoom})`);
    this.#events.painted();
  }
}
