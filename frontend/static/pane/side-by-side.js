// The two panes and the curves between them, kept in line with the view.
import { keepLast } from "../graph/memo.js";
import { nodesIn } from "../graph/tree.js";
import { otherSide, SIDES } from "../state/store.js";
import { createDivider } from "../ui/divider.js";
import { el, showError } from "../ui/dom.js";
import { atBookmark, bookmark, screenRect, sees } from "./camera.js";
import { boxPairs, Curves } from "./curves.js";
import { ladder, matchingHeight } from "./in-step.js";
import { Pane } from "./pane.js";
import { shownItem } from "./scene.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { View } from "../state/link.js" */
/** @import { Owners } from "../state/open.js" */
/** @import { Change, Side } from "../state/store.js" */
/** @import { Eye } from "./camera.js" */
/** @import { Hit } from "./canvas.js" */
/** @import { Painter, Scene } from "./scene.js" */

/**
 * @typedef {object} Surroundings
 * @property {(stage: Stage) => Painter | null} painter The overlay that is on.
 * @property {(side: Side) => HTMLElement[]} footers What features put under a pane.
 * @property {() => void} moved Called once the cameras have moved.
 * @property {(what: string) => void} dropped Called with a part of the view that could not be restored.
 */

export class SideBySide {
  curves = new Curves();
  #store;
  #shown;
  #documents;
  #surroundings;
  /** @type {Change | null} What has changed since the last drawing began. */
  #pending = null;
  #drawing = false;
  #hovered = "";

  /** @param {Owners} owners @param {Surroundings} surroundings */
  constructor(owners, surroundings) {
    this.#store = owners.store;
    this.#shown = owners.shown;
    this.#documents = owners.documents;
    this.#surroundings = surroundings;
    const [left, right] = SIDES.map((side) => {
      return new Pane(owners, side, surroundings.footers(side), {
        hover: (hit) => this.#preview(side, hit),
        steered: (from) => this.#steered(side, from),
        painted: () => this.curves.draw(this.left, this.right),
      });
    });
    this.left = left;
    this.right = right;
    const divider = createDivider("Width of the left pane", 50, (share) => {
      this.element.style.gridTemplateColumns = `${share}fr auto ${100 - share}fr`;
    });
    this.element = el("div", { class: "panes" }, left.element, divider, right.element, this.curves.element);
    owners.store.subscribe((change) => this.#changed(change));
    owners.jobs.subscribe(() => this.#describe());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#changed({}));
  }

  /** @returns {Partial<View> | null} where the panes look, or null while the screen lags behind the view */
  cameras() {
    if (this.#drawing) return null;
    const shots = SIDES.flatMap((side) => {
      const { shot } = this[side].canvas;
      return shot ? [[`${side}Camera`, bookmark(shot)]] : [];
    });
    return Object.fromEntries(shots);
  }

  #describe() {
    // The pane that has nothing to add leaves the page, so that each stage on it is there once.
    const isSingle = this.#shown.isSingle();
    this.element.classList.toggle("single", isSingle);
    if (isSingle) this.left.vacate();
    else this.left.describe();
    this.right.describe();
  }

  /** @param {Change} change */
  async #changed(change) {
    this.#describe();
    this.#pending = { ...this.#pending, ...change, reveal: this.#pending?.reveal || change.reveal };
    if (this.#drawing) return;
    this.#drawing = true;
    this.element.setAttribute("aria-busy", "true");
    while (this.#pending) {
      const next = this.#pending;
      this.#pending = null;
      await this.#draw(next).catch(showError);
    }
    this.#drawing = false;
    this.element.removeAttribute("aria-busy");
    this.#surroundings.moved();
  }

  /** @param {Change} change */
  async #draw(change) {
    const scenes = await Promise.all([this.#shown.isSingle() ? null : this.left.prepare(), this.right.prepare()]);
    const { view } = this.#store;
    const fresh = SIDES.map((side, index) => this[side].scene?.stage !== scenes[index]?.stage);
    SIDES.forEach((side, index) => {
      const scene = scenes[index];
      if (!scene || scene.stage !== this.#shown.stageOf(side)) return;
      this[side].present(scene, this.#surroundings.painter(scene.stage), change.from === side ? change.anchor : 0);
      const camera = view[`${side}Camera`];
      if (!camera || !(change.restore || fresh[index])) return;
      const eye = atBookmark(scene, camera);
      if (eye) this[side].canvas.look(eye);
      else this.#surroundings.dropped(`the ${side} camera`);
    });
    const [left, right] = [this.left.scene, this.right.scene];
    this.curves.element.classList.toggle("matched", this.#documents.holding("matches").length > 0);
    this.curves.pairs = {
      all: left && right && view.allLinks ? this.#allPairs(left, right) : [],
      preview: [],
      traced: left && right ? boxPairs(left, right, this.#shown.trace().pairs) : [],
    };
    this.#hovered = "";
    if (change.reveal) this.#reveal(change, !fresh.includes(true));
    else if (view.inStep && !change.restore) this.#align(change.from ?? "left", 0);
    for (const side of SIDES) {
      this[side].code?.mark(Boolean(change.restore || (change.reveal && change.from !== side)));
      this[side].canvas.paint();
    }
  }

  /** @param {Change} change @param {boolean} glide */
  #reveal({ from, restore }, glide) {
    const { view } = this.#store;
    if (!view.picks.length) return;
    const { picked, sides } = view.picks.length > 1 ? this.#shown.traceOf(view.picks.slice(-1)) : this.#shown.trace();
    const leader = from ?? SIDES.find((side) => this.#shown.stageOf(side) === picked[0]?.[0]) ?? "left";
    let height;
    for (const side of [leader, otherSide(leader)]) {
      const { canvas } = this[side];
      const [before, traced] = [canvas.shot, sides[side]];
      if (!before || !traced || (restore && view[`${side}Camera`])) continue;
      const boxes = [...traced.picked, ...traced.counterpart].map((id) => shownItem(before.scene, id));
      const items = [...new Set(boxes)].filter((item) => item > 0);
      const settled =
        side === leader && (from || (items.every((item) => sees(before, item)) && before.eye.zoom >= 0.5));
      if (!settled) this[side].bringIntoView(items, height, glide);
      const after = { ...before, eye: canvas.eye };
      const seen = items.find((item) => sees(after, item));
      if (seen) height = screenRect(after, seen).top + 20;
    }
  }

  /** The links of some nodes, between the boxes that show them.
   * @param {Scene} own @param {Scene} other @param {string[]} ids */
  #linkedBoxes(own, other, ids) {
    const across = this.#documents.ancestry.crossing(own.stage, other.stage);
    const pairs = ids.flatMap((id) => across(id).map((to) => /** @type {[string, string]} */ ([id, to])));
    return boxPairs(own, other, pairs);
  }

  #allPairs = keepLast((/** @type {Scene} */ left, /** @type {Scene} */ right) =>
    this.#linkedBoxes(left, right, [...left.stage.byId.keys()]),
  );

  #ladder = keepLast((/** @type {Scene} */ left, /** @type {Scene} */ right) =>
    ladder(left.layout, right.layout, this.#allPairs(left, right)),
  );

  /** @param {Side} side @param {Eye} from */
  #steered(side, from) {
    if (this.#store.view.inStep) this.#align(side, this[side].canvas.eye.x - from.x);
    this.#surroundings.moved();
  }

  /** Moves the other pane to the same place in the model. @param {Side} side @param {number} dx */
  #align(side, dx) {
    const [left, right] = [this.left.scene, this.right.scene];
    if (!left || !right) return;
    const { y, zoom } = this[side].canvas.eye;
    const { canvas } = this[otherSide(side)];
    canvas.look({
      x: canvas.eye.x + dx,
      y: matchingHeight(this.#ladder(left, right), side === "left" ? 0 : 1, y),
      zoom,
    });
  }

  /** @param {Side} side @param {Hit | null} hit */
  #preview(side, hit) {
    const [own, other] = [this[side].scene, this[otherSide(side)].scene];
    const key = hit && own && !own.layout.open[hit.item] ? `${side} ${hit.item} ${hit.node}` : "";
    if (key === this.#hovered || !own || !other) return;
    this.#hovered = key;
    const ids =
      !key || !hit ? [] : hit.node && !own.tree.items[hit.item].group ? [hit.node] : nodesIn(own.tree, hit.item);
    const pairs = this.#linkedBoxes(own, other, ids);
    this.curves.pairs.preview = side === "left" ? pairs : pairs.map(([a, b]) => [b, a]);
    this.curves.draw(this.left, this.right);
  }
}
