// One side of the viewer: a stage's heading, its canvas, and what stands in for a graph that is not there.
import { button, el, fill, showError } from "../dom.js";
import { counted } from "../graph/format.js";
import { groupsAround } from "../graph/tree.js";
import { layOutInWorker } from "../layout/client.js";
import { measure } from "./boxes.js";
import { Canvas } from "./canvas.js";
import { createCodeView } from "./code.js";
import { createMinimap } from "./minimap.js";
import { progressCard } from "./progress.js";
import { COUNTERPART, markItems, shownItem } from "./scene.js";
import { createTimeline } from "./timeline.js";

/** @import { Tree } from "../graph/tree.js" */
/** @import { Camera } from "../view/link.js" */
/** @import { Side, Viewer } from "../viewer/viewer.js" */
/** @import { Eye, Hit } from "./canvas.js" */
/** @import { Scene } from "./scene.js" */
/** @typedef {{ hover: (hit: Hit | null) => void, steered: (from: Eye) => void, painted: () => void }} PaneEvents */

const LEGIBLE_ZOOM = 0.85;
const MINIMAP_WIDTH = 36;

/** @type {WeakMap<Tree, ReturnType<typeof measure>>} */
const measured = new WeakMap();

/** @param {Uint8Array} a @param {Uint8Array} b */
const same = (a, b) => a.length === b.length && a.every((value, index) => value === b[index]);

export class Pane {
  #viewer;
  #minimap;
  #timeline;
  /** @type {ReturnType<typeof createCodeView> | null} */
  code = null;
  /** @type {Uint8Array} */
  #hidden = new Uint8Array();
  #chooser = el("select", { class: "stage-choice" });
  #count = el("span", { class: "muted count" });
  #crumbs = el("nav", { class: "crumbs" });
  #notices = el("div", { class: "notices" });
  #card = el("div", { class: "stand-in" });
  /** @type {Map<HTMLElement, string>} */
  #filledWith = new Map();

  /** @param {Viewer} viewer @param {Side} side @param {PaneEvents} events */
  constructor(viewer, side, events) {
    this.#viewer = viewer;
    this.side = side;
    this.canvas = new Canvas({ ...events, tap: (...tap) => this.#tap(...tap), painted: () => this.#painted(events) });
    this.#minimap = createMinimap(this.canvas);
    this.#chooser.setAttribute("aria-label", `Stage in the ${side} pane`);
    this.#crumbs.setAttribute("aria-label", `Modules in the ${side} pane`);
    this.#chooser.addEventListener("change", () => viewer.showStage(side, this.#chooser.value));
    const zoom = el(
      "div",
      { class: "zoom" },
      button("−", () => this.canvas.zoomBy(1 / 1.3), { "aria-label": "Zoom out" }),
      button("+", () => this.canvas.zoomBy(1.3), { "aria-label": "Zoom in" }),
      button("Fit", () => this.canvas.steer(this.canvas.fitted())),
    );
    this.area = el("div", { class: "area" }, this.canvas.element, this.#minimap.element, zoom, this.#card);
    const heading = el("div", { class: "pane-heading" }, this.#chooser, this.#count, this.#crumbs);
    const attributes = { class: "pane", "aria-label": `The ${side} pane`, "data-state": "pending" };
    this.#timeline = createTimeline(viewer, side);
    this.element = el("section", attributes, heading, this.area, this.#timeline.element, this.#notices);
  }

  get scene() {
    return this.canvas.scene;
  }

  /** Refills a part only when what it shows has changed, so that a button under the pointer stays.
   * @param {HTMLElement} part @param {unknown} shown @param {() => Parameters<typeof fill>[1]} content */
  #refill(part, shown, content) {
    const key = JSON.stringify(shown);
    if (this.#filledWith.get(part) !== key) fill(part, content());
    this.#filledWith.set(part, key);
  }

  /** Brings the heading and the stand-in up to date. */
  describe() {
    const viewer = this.#viewer;
    const state = viewer.stateOf(this.side);
    const stage = viewer.stageOf(this.side);
    const choices = viewer.choices();
    this.#refill(this.#chooser, choices, () => choices.map(({ id, title }) => el("option", { value: id }, title)));
    this.#chooser.value = state.id;
    this.#count.textContent = stage ? counted(stage.nodes.length, stage.owner?.graph.code ? "kernel" : "node") : "";
    const notices = stage?.graph.notices ?? [];
    this.#refill(this.#notices, notices, () => notices.map((notice) => el("p", {}, notice)));
    if (this.element.dataset.stage !== state.id || !stage) {
      this.element.dataset.state = state.status === "ready" ? "drawing" : state.status;
    }
    this.element.dataset.stage = state.id;
    const ask = viewer.canChange
      ? (/** @type {string} */ action) => viewer.ask(state.id, action).catch(showError)
      : null;
    const second = state.status === "running" && Math.floor(Date.now() / 1000);
    this.#refill(this.#card, stage ? null : [state, second], () => !stage && progressCard(state, ask));
    this.#timeline.update(stage);
    if (this.code?.stage !== stage) {
      this.code?.element.remove();
      this.code = stage?.owner?.graph.code === undefined ? null : createCodeView(viewer, this.side, stage);
    }
    if (this.code) {
      if (!this.code.element.isConnected) this.area.append(this.code.element);
      this.element.dataset.state = "ready";
    }
    if (!stage || this.code) this.canvas.show(null, null);
  }

  /** @returns {Promise<Scene | null>} the scene that the view asks for, laid out if it is not the present one */
  async prepare() {
    const viewer = this.#viewer;
    const stage = viewer.stageOf(this.side);
    if (!stage || this.code) return null;
    const tree = viewer.tree(stage);
    const open = viewer.openItems(stage);
    const traced = viewer.view.focus ? viewer.trace().sides[this.side] : null;
    const hidden = new Uint8Array(open.length);
    if (traced) {
      const { strongest } = markItems(tree, traced, new Set(), null);
      for (let item = 1; item < hidden.length; item++) hidden[item] = Number(!strongest[item]);
    }
    const { scene } = this;
    if (scene?.stage === stage && same(scene.layout.open, open) && same(this.#hidden, hidden)) return scene;
    const { boxes, ...sizes } = measured.get(tree) ?? measure(stage, tree);
    measured.set(tree, { boxes, ...sizes });
    const started = performance.now();
    const layout = await layOutInWorker({ ...sizes, open, hidden, edges: tree.edges });
    performance.measure(`layout ${stage.id}`, { start: started });
    this.#hidden = hidden;
    return { stage, tree, boxes, layout };
  }

  /** Shows a scene. The box `anchor`, or else the one in the middle, stays where it is on screen.
   * @param {Scene} scene @param {number} [anchor] */
  present(scene, anchor) {
    const { canvas } = this;
    const before = canvas.scene;
    const viewer = this.#viewer;
    const kept = before?.stage === scene.stage && before !== scene ? (anchor ?? this.#steadyItem(before)) : undefined;
    const traced = viewer.trace().sides[this.side];
    canvas.measure();
    canvas.show(scene, markItems(scene.tree, traced, viewer.hits(scene.stage), viewer.painter(scene.stage)));
    if (before?.stage !== scene.stage || (kept !== undefined && scene.layout.shown[kept] <= 0)) {
      // From one pass to the next the graph is much the same, so the camera stays.
      const scrubbed =
        before && before.stage !== scene.stage && (before.stage.owner ?? before.stage) === scene.stage.owner;
      const y = before ? (canvas.eye.y * scene.layout.height[0]) / before.layout.height[0] : 0;
      canvas.look(
        scrubbed && canvas.viewport(canvas.eye).top > 0 ? { ...this.#firstLook(scene), y } : this.#firstLook(scene),
      );
    } else if (before && kept !== undefined) {
      const [old, now, item] = [before.layout, scene.layout, scene.layout.shown[kept]];
      const from = old.shown[item] === item ? item : kept;
      const dx = now.x[item] + now.spine[item] - old.x[from] - old.spine[from];
      const eye = { ...canvas.eye, x: canvas.eye.x + dx, y: canvas.eye.y + now.y[item] - old.y[from] };
      canvas.look(this.#fits(scene, eye.zoom) ? { ...eye, x: this.#firstLook(scene).x } : eye);
    }
  }

  /** @param {Scene} scene */
  #showsAll({ layout }) {
    const { left, top, right, bottom } = this.canvas.viewport(this.canvas.eye);
    return left <= 0 && top <= 0 && right >= layout.width[0] && bottom >= layout.height[0];
  }

  /** @param {Scene} scene @param {number} zoom */
  #fits({ layout }, zoom) {
    return layout.width[0] * zoom <= this.canvas.width - MINIMAP_WIDTH;
  }

  /** @param {Scene} scene @returns {number} the box that a change of layout should not move */
  #steadyItem(scene) {
    const { canvas } = this;
    const [picked] = this.#viewer.trace().sides[this.side]?.picked ?? [];
    const item = picked === undefined ? -1 : shownItem(scene, picked);
    if (item > 0 && this.sees(item)) return item;
    return canvas.viewport(canvas.eye).top <= 0 ? 0 : canvas.middleItem();
  }

  /** @param {Scene} scene @returns {Eye} the top of the graph, at a size that can be read */
  #firstLook({ layout }) {
    const { width, height } = this.canvas;
    const zoom = Math.max(LEGIBLE_ZOOM, Math.min(1, (width - MINIMAP_WIDTH) / layout.width[0]));
    const room = (width - MINIMAP_WIDTH) / zoom;
    const x = layout.width[0] <= room ? layout.width[0] / 2 : Math.max(room / 2, layout.spine[0]);
    return { x: x + MINIMAP_WIDTH / 2 / zoom, y: height / 2 / zoom - 4, zoom };
  }

  /** @param {number} item */
  sees(item) {
    const { left, right, top, bottom } = this.canvas.screenRect(item, this.canvas.eye);
    return top >= 0 && Math.min(bottom, top + 60) <= this.canvas.height && left >= 0 && right <= this.canvas.width;
  }

  /** Brings boxes into view: all of them if they fit, else the first.
   * @param {number[]} items @param {number} [screenY] where their middle should be @param {boolean} [glide] */
  bringIntoView(items, screenY = this.canvas.height / 2, glide = true) {
    const { canvas, scene } = this;
    if (!scene || !items.length || (canvas.eye.zoom >= LEGIBLE_ZOOM && this.#showsAll(scene))) return;
    const { x, y, width, height } = scene.layout;
    const zoom = canvas.eye.zoom < 0.5 ? LEGIBLE_ZOOM : canvas.eye.zoom;
    const [roomX, roomY] = [(canvas.width - MINIMAP_WIDTH - 16) / zoom, (canvas.height - 48) / zoom];
    const top = items.reduce((least, item) => Math.min(least, y[item]), Infinity);
    const near = items.filter((item) => y[item] === top || y[item] + height[item] - top <= roomY);
    const tall = Math.min(roomY, Math.max(...near.map((item) => y[item] + height[item])) - top);
    const slack = (roomY - tall) / 2;
    const offset = Math.max(-slack, Math.min(slack, (canvas.height / 2 - screenY) / zoom));
    const left = Math.min(...near.map((item) => x[item]));
    const right = Math.min(left + roomX, Math.max(...near.map((item) => x[item] + width[item])));
    const shift = MINIMAP_WIDTH / 2 / zoom;
    const middle = Math.max(right - roomX / 2 + shift, Math.min(left + roomX / 2 + shift, canvas.eye.x));
    canvas.look(
      { x: this.#fits(scene, zoom) ? scene.layout.width[0] / 2 + shift : middle, y: top + tall / 2 + offset, zoom },
      glide,
    );
  }

  /** @returns {Camera | null} */
  camera() {
    const { scene, canvas } = this;
    if (!scene) return null;
    const middle = canvas.middleItem();
    const first = middle ? scene.tree.items.slice(middle).find((item) => item.node)?.node?.id : "";
    const item = first ? shownItem(scene, first) : 0;
    const [dx, dy] = [canvas.eye.x - scene.layout.x[item], canvas.eye.y - scene.layout.y[item]].map(Math.round);
    return { anchor: first ?? "", dx, dy, zoom: Number(canvas.eye.zoom.toPrecision(4)) };
  }

  /** @param {Camera} camera @returns {boolean} false if its anchor is not in this scene */
  restore({ anchor, dx, dy, zoom }) {
    const { scene } = this;
    const item = scene && anchor ? shownItem(scene, anchor) : 0;
    if (scene && item >= 0) this.canvas.look({ x: scene.layout.x[item] + dx, y: scene.layout.y[item] + dy, zoom });
    return item >= 0;
  }

  /** @param {Hit | null} hit @param {PointerEvent} event @param {boolean} twice */
  #tap(hit, { shiftKey, ctrlKey, metaKey }, twice) {
    const viewer = this.#viewer;
    const { scene } = this;
    const add = shiftKey || ctrlKey || metaKey;
    if (!scene || (!hit && add)) return;
    if (!hit) return viewer.pick([]);
    const { group } = scene.tree.items[hit.item];
    if (group && (hit.toggle || twice)) return viewer.toggle(scene.stage, hit.item, this.side);
    const whole = group && !(hit.node && scene.layout.open[hit.item]);
    const value = `${scene.stage.id}:${whole ? group.key : hit.node}`;
    viewer.pick([{ kind: whole ? "module" : "node", value }], { add, from: this.side });
  }

  /** @param {PaneEvents} events */
  #painted(events) {
    const { scene, marks } = this.canvas;
    if (scene?.stage.id === this.element.dataset.stage && this.element.dataset.state !== "ready") {
      this.element.dataset.state = "ready";
      performance.mark(`painted ${scene?.stage.id}`);
    }
    this.#minimap.update();
    const { layout } = scene ?? {};
    const marked = marks?.strongest.findIndex((mark, item) => mark >= COUNTERPART && !layout?.open[item]) ?? -1;
    const item = marked > 0 && this.sees(marked) ? marked : this.canvas.middleItem();
    const around = scene && item ? groupsAround(scene.tree, item) : [];
    this.#refill(this.#crumbs, [scene?.stage.id, around], () => around.map((index) => this.#crumb(index)));
    events.painted();
  }

  /** @param {number} index */
  #crumb(index) {
    const { group } = /** @type {Scene} */ (this.scene).tree.items[index];
    return button(group?.label, () => this.bringIntoView([index], 0), { class: "quiet", title: `Go to ${group?.key}` });
  }
}
