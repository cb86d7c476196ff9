// One stage on screen: its heading, its canvas or code, and what stands in for a graph that is not there.
import { counted } from "../graph/format.js";
import { groupsAround, nodesIn, treeOf } from "../graph/tree.js";
import { chooseStage } from "../state/open.js";
import { button, el, refiller, showError, toast } from "../ui/dom.js";
import { withCode } from "../ui/parts.js";
import { measure } from "./boxes.js";
import {
  afterFolding,
  afterScrubbing,
  atBookmark,
  bookmark,
  firstLook,
  framing,
  middleItem,
  placeIn,
  roomIn,
  screenRect,
  sees,
} from "./camera.js";
import { Canvas } from "./canvas.js";
import { createCodeView } from "./code.js";
import { letteredRects } from "./draw.js";
import { layOutAside } from "./layout-thread.js";
import { createMinimap } from "./minimap.js";
import { COUNTERPART, markItems, shownItem } from "./scene.js";
import { createStageText } from "./stage-text.js";
import { createStandIn } from "./stand-in.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Camera } from "../state/link.js" */
/** @import { Owners } from "../state/open.js" */
/** @import { Side } from "../state/store.js" */
/** @import { Eye, Shot } from "./camera.js" */
/** @import { Hit } from "./canvas.js" */
/** @import { Painter, Scene } from "./scene.js" */
/** @import { Face } from "./curves.js" */
/**
 * @typedef {object} PaneEvents
 * @property {(ids: string[]) => void} hover
 * @property {(from: Eye) => void} steered
 * @property {() => void} scrolled Its text was scrolled.
 * @property {() => void} resized It has room for another layout.
 * @property {() => void} painted
 */

export const ZOOM_STEP = 1.3;

/** @param {Uint8Array} a @param {Uint8Array} b */
const same = (a, b) => a.length === b.length && a.every((value, index) => value === b[index]);

/** @param {Stage} stage */
function sizeText({ graph: { program }, nodes, isCode }) {
  return program ? counted(program.instructions, "instruction") : counted(nodes.length, isCode ? "kernel" : "node");
}

/** @param {Stage} stage */
const boundsText = ({ graph: { named_sizes: sizes = [] } }) =>
  sizes.flatMap(({ name, most }) => (most === undefined ? [] : `${name} ≤ ${most}`)).join(" · ");

/** @param {Shot} shot @returns {Face} */
const faceOf = (shot) => ({
  width: shot.width,
  height: shot.height,
  zoom: shot.eye.zoom,
  itemOf: (id) => shownItem(shot.scene, id),
  rect: (item) => screenRect(shot, item),
  lettered: () => letteredRects(shot),
});

export class Pane {
  /** @type {import("./stage-text.js").TextView | null} */
  text = null;
  #owners;
  #events;
  #justToggled = false;
  #store;
  #shown;
  #minimap;
  #standIn;
  /** @type {Uint8Array} */
  #hidden = new Uint8Array();
  #room = 0;
  /** @type {Set<string>} */
  #closed = new Set();
  /** Where the user was at the last folding, which a closed module must not make the pane forget.
   * @type {{ item: number, eye: Eye, picks: unknown } | null} */
  #place = null;
  #chooser = el("select", { class: "stage-choice" });
  #count = el("span", { class: "muted count" });
  #bounds = el("span", { class: "muted bounds" });
  #asText = button("Text", () => this.#store.flipText(this.side), { class: "quiet", title: "Show it as text" });
  #copy = button("Copy", () => this.#copyText(), { class: "quiet", title: "Copy all of the text" });
  #crumbs = el("nav", { class: "crumbs" });
  #notices = el("div", { class: "notices" });
  #refill = { chooser: refiller(this.#chooser), crumbs: refiller(this.#crumbs), notices: refiller(this.#notices) };

  /** @param {Owners} owners @param {Side} side @param {HTMLElement[]} footers @param {PaneEvents} events */
  constructor({ store, shown, jobs, documents }, side, footers, events) {
    this.#owners = { store, shown, documents };
    this.#events = events;
    this.#store = store;
    this.#shown = shown;
    this.side = side;
    this.canvas = new Canvas({
      steered: events.steered,
      hover: (hit) => events.hover(this.#nodesAt(hit)),
      tap: (...tap) => this.#tap(...tap),
      painted: () => this.#painted(events),
    });
    new ResizeObserver(() => {
      if (this.scene && roomIn(this.canvas.width) !== this.#room) events.resized();
    }).observe(this.canvas.element);
    this.#minimap = createMinimap(this.canvas);
    this.#standIn = createStandIn(jobs, documents);
    this.#chooser.setAttribute("aria-label", `Stage in the ${side} pane`);
    this.#crumbs.setAttribute("aria-label", `Modules in the ${side} pane`);
    this.#chooser.addEventListener("change", () => chooseStage({ store, jobs }, side, this.#chooser.value));
    const zoom = el(
      "div",
      { class: "zoom" },
      button("−", () => this.canvas.zoomBy(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
      button("+", () => this.canvas.zoomBy(ZOOM_STEP), { "aria-label": "Zoom in" }),
      button("Fit", () => this.canvas.fit()),
    );
    this.area = el("div", { class: "area" }, this.canvas.element, this.#minimap.element, zoom, this.#standIn.element);
    const heading = el(
      "div",
      { class: "pane-heading" },
      this.#chooser,
      this.#count,
      this.#bounds,
      this.#crumbs,
      this.#copy,
      this.#asText,
    );
    const attributes = { class: "pane", "aria-label": `The ${side} pane`, "data-state": "pending" };
    this.element = el("section", attributes, heading, this.area, footers, this.#notices);
  }

  get scene() {
    return this.canvas.scene;
  }

  /** @returns {Face | null} */
  get face() {
    const shot = this.canvas.paintedShot;
    return this.text?.face() ?? (shot ? faceOf(shot) : null);
  }

  /** The first of these nodes whose box or line has its middle in sight. @param {string[]} ids */
  #inSight(ids) {
    const { shot } = this.canvas;
    const face = shot ? faceOf(shot) : this.face;
    return ids.find((id) => {
      if (!face || face.itemOf(id) <= 0) return false;
      const { left, right, top, bottom } = face.rect(face.itemOf(id));
      const [x, y] = [(left + right) / 2, (top + bottom) / 2];
      return x > 0 && x < face.width && y > 0 && y < face.height;
    });
  }

  /** Where the pane looks, measured from a node of `selected` that is in sight, or else from the one in the middle.
   * @param {string[]} selected @returns {Camera | undefined} */
  camera(selected) {
    const { text, canvas } = this;
    const [seen, middle] = [this.#inSight(selected), text?.middle()];
    if (canvas.shot) return bookmark(canvas.shot, seen);
    if (!text || !middle) return undefined;
    const face = text.face();
    const { top, bottom } = face.rect(face.itemOf(seen ?? middle));
    return { anchor: seen ?? middle, dx: 0, dy: Math.round((face.height - top - bottom) / 2), zoom: 1 };
  }

  /** A selection that was in sight stays so in a smaller window.
   * @param {Camera} camera @param {string[]} selected @returns {boolean} false if the camera's node is not here */
  lookAs(camera, selected) {
    const { text, canvas, scene } = this;
    const { anchor, dy } = camera;
    if (text) return text.reveal([anchor], text.face().height / 2 - dy) !== undefined;
    const eye = scene && atBookmark(scene, camera);
    if (!eye) return false;
    canvas.look(eye);
    if (selected.includes(anchor) && !this.#inSight([anchor])) {
      this.bringIntoView([shownItem(scene, anchor)], canvas.height / 2 - dy * eye.zoom, false);
    }
    return true;
  }

  /** Where the user is: a node of `selected` that is in sight, or else the one in the middle. @param {string[]} selected */
  whereabouts(selected) {
    return this.#inSight(selected) ?? this.camera([])?.anchor;
  }

  async #copyText() {
    // Browsers give no clipboard to a page that is neither on loopback nor on HTTPS.
    if (!navigator.clipboard) return showError("This browser lets only a page on HTTPS or localhost copy.");
    await navigator.clipboard.writeText(this.text?.whole() ?? "").then(() => toast("Text copied"), showError);
  }

  /** @param {Hit | null} hit */
  #nodesAt(hit) {
    const { scene } = this;
    if (!hit || !scene || scene.layout.open[hit.item]) return [];
    return hit.node && !scene.tree.items[hit.item].group ? [hit.node] : nodesIn(scene.tree, hit.item);
  }

  /** Brings the heading and the stand-in up to date. */
  describe() {
    const [state, stage] = [this.#shown.stateOf(this.side), this.#shown.stageOf(this.side)];
    const choices = this.#shown.choices();
    this.#refill.chooser(choices, () => choices.map(({ id, title }) => el("option", { value: id }, title)));
    // Setting it at every answer of the server would move the highlight in a menu that the user has open.
    if (this.#chooser.value !== state.id) this.#chooser.value = state.id;
    this.#count.textContent = stage ? sizeText(stage) : "";
    this.#bounds.textContent = this.#bounds.title = stage ? boundsText(stage) : "";
    const notices = stage?.graph.notices.filter((it) => !this.#closed.has(it)) ?? [];
    this.#refill.notices(notices, () =>
      notices.map((it) => el("p", {}, el("span", {}, withCode(it)), this.#closer(it))),
    );
    const { dataset } = this.element;
    if (!stage) dataset.state = this.#standIn.paneState(state);
    else if (dataset.stage !== state.id) dataset.state = "drawing";
    dataset.stage = state.id;
    this.#standIn.update(stage ? null : state);
    const asText = stage && (stage.isCode || this.#store.view[`${this.side}Text`]) ? stage : undefined;
    if (this.text?.stage !== asText) {
      this.text?.element.remove();
      const create = asText?.isCode ? createCodeView : createStageText;
      this.text = asText ? create(this.#owners, this.side, asText, this.#events) : null;
      if (this.text) this.area.append(this.text.element);
      if (stage) dataset.state = "drawing";
    }
    this.element.classList.toggle("as-text", Boolean(asText));
    this.#asText.setAttribute("aria-pressed", String(this.#store.view[`${this.side}Text`]));
    this.#asText.hidden = !stage || stage.isCode;
    this.#copy.hidden = !asText;
    if (!stage || asText) this.canvas.show(null, null);
  }

  /** @param {string} notice */
  #closer(notice) {
    const close = () => {
      this.#closed.add(notice);
      this.describe();
    };
    return button("×", close, { class: "quiet", "aria-label": "Close this note" });
  }

  vacate() {
    this.element.removeAttribute("data-stage");
    this.element.dataset.state = "pending";
    this.canvas.show(null, null);
  }

  /** @returns {Promise<Scene | null>} the scene that the view asks for, laid out if it is not the present one */
  async prepare() {
    const stage = this.#shown.stageOf(this.side);
    if (!stage || this.text) return null;
    const tree = treeOf(stage);
    const open = this.#shown.openItems(stage);
    const traced = this.#store.view.focus ? this.#shown.trace().sides[this.side] : null;
    const hidden = new Uint8Array(open.length);
    // Where the selection has no counterpart, nothing would be left.
    if (traced && traced.picked.size + traced.counterpart.size) {
      const { strongest } = markItems(tree, traced, new Set(), null);
      for (let item = 1; item < hidden.length; item++) hidden[item] = Number(!strongest[item]);
    }
    const { scene } = this;
    const room = roomIn(this.canvas.element.clientWidth);
    const isSame = scene?.stage === stage && room === this.#room && same(scene.layout.open, open);
    if (isSame && same(this.#hidden, hidden)) return scene;
    this.#room = room;
    const { boxes, ...sizes } = measure(stage, tree, open);
    const started = performance.now();
    const layout = await layOutAside({ ...sizes, open, hidden, room, edges: tree.edges, alone: tree.alone });
    performance.measure(`layout ${stage.id}`, { start: started });
    this.#hidden = hidden;
    return { stage, tree, boxes, layout };
  }

  /** Shows a scene. The box `anchor`, the selection, or else the middle stays where it is on screen.
   * @param {Scene} scene @param {Painter | null} painter @param {number} [anchor] */
  present(scene, painter, anchor = 0) {
    const { canvas } = this;
    const traced = this.#shown.trace().sides[this.side];
    canvas.measure();
    const before = canvas.shot;
    canvas.show(scene, markItems(scene.tree, traced, this.#shown.hits(scene.stage), painter));
    if (before?.scene === scene) return;
    if (before?.scene.stage === scene.stage) {
      const { picks } = this.#store.view;
      const isUnmoved = this.#place?.eye === before.eye && this.#place.picks === picks;
      const marked = [this.#shown.spotlight().sides[this.side], traced];
      const selection = marked.flatMap((it) => (it ? [...it.picked, ...it.counterpart] : []));
      const wanted = selection.map((id) => scene.tree.itemOf.get(id) ?? 0);
      const item = placeIn(before, [anchor, (isUnmoved && this.#place?.item) || 0, ...wanted]);
      canvas.look(afterFolding(before, scene, item));
      this.#place = { item, eye: canvas.eye, picks };
    } else if (before && (before.scene.stage.owner ?? before.scene.stage) === scene.stage.owner) {
      canvas.look(afterScrubbing(before, scene));
    } else if (canvas.shot) canvas.look(firstLook(canvas.shot));
  }

  /** @param {number[]} items @param {number} [screenY] where their middle should be @param {boolean} [glide] */
  bringIntoView(items, screenY, glide = true) {
    const { shot } = this.canvas;
    if (shot) this.canvas.look(framing(shot, items, screenY), glide);
  }

  /** @param {Hit | null} hit @param {PointerEvent} event @param {boolean} twice */
  #tap(hit, { shiftKey, ctrlKey, metaKey }, twice) {
    const { scene, side } = this;
    const add = shiftKey || ctrlKey || metaKey;
    // The second half of a double click on a + must not undo the first.
    if (twice && this.#justToggled) return;
    this.#justToggled = Boolean(hit?.toggle);
    if (!scene || (!hit && add)) return;
    if (!hit) return this.#store.pick([]);
    const { group } = scene.tree.items[hit.item];
    if (group && (hit.toggle || twice)) {
      return this.#store.update(this.#shown.toggling(scene.stage, hit.item), {
        step: true,
        from: side,
        anchor: hit.item,
      });
    }
    const whole = group && !(hit.node && scene.layout.open[hit.item]);
    const value = `${scene.stage.id}:${whole ? group.key : hit.node}`;
    this.#store.pick([{ kind: whole ? "module" : "node", value }], { add, from: side });
  }

  /** @param {PaneEvents} events */
  #painted(events) {
    const { shot, marks } = this.canvas;
    const { dataset } = this.element;
    if (shot && shot.scene.stage.id === dataset.stage && dataset.state !== "ready") {
      dataset.state = "ready";
      performance.mark(`painted ${dataset.stage}`);
    }
    this.#minimap.update();
    const marked = marks?.strongest.findIndex((mark, item) => mark >= COUNTERPART && !shot?.scene.layout.open[item]);
    const item = shot && (marked && marked > 0 && sees(shot, marked) ? marked : middleItem(shot));
    const around = shot && item ? groupsAround(shot.scene.tree, item) : [];
    this.#refill.crumbs([shot?.scene.stage.id, around], () => around.map((index) => this.#crumb(index)));
    events.painted();
  }

  /** @param {number} index */
  #crumb(index) {
    const { group } = /** @type {Scene} */ (this.scene).tree.items[index];
    return button(group?.label, () => this.bringIntoView([index], 0), { class: "quiet", title: `Go to ${group?.key}` });
  }
}
