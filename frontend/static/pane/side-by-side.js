// The two panes, the curves between them and the source below, kept in line with the view.
import { keepLast } from "../graph/memo.js";
import { otherSide, SIDES } from "../state/store.js";
import { createDivider } from "../ui/divider.js";
import { el, showError } from "../ui/dom.js";
import { fromTheThickest, screenRect, sees } from "./camera.js";
import { boxPairs, Curves } from "./curves.js";
import { ladder, matchingHeight } from "./in-step.js";
import { Pane } from "./pane.js";
import { shownItem } from "./scene.js";
import { SourcePane } from "./source.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { View } from "../state/link.js" */
/** @import { Owners } from "../state/open.js" */
/** @import { Change, Side } from "../state/store.js" */
/** @import { Eye } from "./camera.js" */
/** @import { Gutter } from "../ui/feature.js" */
/** @import { TextView } from "./stage-text.js" */
/** @import { Painter, Scene } from "./scene.js" */

/**
 * @typedef {object} Surroundings
 * @property {(stage: Stage) => Painter | null} painter The overlay that is on.
 * @property {(side: Side) => HTMLElement[]} footers What features put under a pane.
 * @property {() => Gutter[]} gutters What they put beside the source lines.
 * @property {() => void} moved Called once the cameras have moved.
 * @property {(what: string) => void} dropped Called with a part of the view that could not be restored.
 */

const ZOOM_BUTTONS = 40;

export class SideBySide {
  curves = new Curves();
  /** @type {WeakSet<TextView>} */
  #textsDrawn = new WeakSet();
  #store;
  #shown;
  #documents;
  #surroundings;
  /** @type {Change | null} What has changed since the last drawing began. */
  #pending = null;
  #drawing = false;
  #isStale = false;
  #hovered = "";

  /** @param {Owners} owners @param {Surroundings} surroundings */
  constructor(owners, surroundings) {
    this.#store = owners.store;
    this.#shown = owners.shown;
    this.#documents = owners.documents;
    this.#surroundings = surroundings;
    const [left, right] = SIDES.map((side) => {
      return new Pane(owners, side, surroundings.footers(side), {
        hover: (ids) => this.#preview(side, ids),
        steered: (from) => this.#steered(side, from),
        scrolled: () => {
          this.#drawCurves();
          surroundings.moved();
        },
        resized: () => this.#changed({}),
        painted: () => this.#drawCurves(),
      });
    });
    this.left = left;
    this.right = right;
    this.source = new SourcePane(owners, surroundings.gutters);
    const divider = createDivider(owners.store, { name: "panes", label: "Width of the left pane" }, (share) => {
      both.style.gridTemplateColumns = `${share}fr auto ${100 - share}fr`;
    });
    const sourceDivider = createDivider(
      owners.store,
      { name: "source", label: "Height of the graphs", isAcross: true },
      (share) => {
        this.source.element.style.height = `${100 - share}%`;
      },
    );
    const both = el("div", { class: "both" }, left.element, divider, right.element);
    const parts = [both, sourceDivider, this.source.element, this.curves.element];
    this.element = el("div", { class: "panes", tabindex: -1 }, parts);
    owners.store.subscribe((change) => this.#changed(change));
    owners.jobs.subscribe(() => this.#describe());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#changed({}));
  }

  /** @returns {Partial<View> | null} where the panes look, or null while the screen lags behind the view */
  cameras() {
    if (this.#drawing) return null;
    const shots = SIDES.flatMap((side) => {
      const camera = this[side].camera(this.#spotlit(side));
      return camera ? [[`${side}Camera`, camera]] : [];
    });
    return Object.fromEntries(shots);
  }

  /** @returns {string} `STAGE:ID` of the node that the user is at, if any */
  whereabouts() {
    const side = this.#shown.isSingle() ? "right" : this.#shown.activeSide();
    const [stage, id] = [this.#shown.stageOf(side), this[side].whereabouts(this.#spotlit(side))];
    return stage && id ? `${stage.id}:${id}` : "";
  }

  #drawCurves() {
    // Until a drawing ends, the pairs may name the items of another stage.
    if (this.#drawing && this.#isStale) return;
    this.curves.draw(this.left, this.right);
  }

  #describe() {
    this.source.describe();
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
    // The store's other listeners change the page first, so that measuring the panes lays it out only once.
    await undefined;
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
    this.#isStale = true;
    const scenes = await Promise.all([this.#shown.isSingle() ? null : this.left.prepare(), this.right.prepare()]);
    const { view } = this.#store;
    const fresh = SIDES.map((side, index) => this[side].scene?.stage !== scenes[index]?.stage);
    SIDES.forEach((side, index) => {
      const scene = scenes[index];
      if (this[side].text) this.#drawText(side, this[side].text, change);
      if (!scene || this[side].text || scene.stage !== this.#shown.stageOf(side)) return;
      this[side].present(scene, this.#surroundings.painter(scene.stage), change.from === side ? change.anchor : 0);
      const camera = view[`${side}Camera`];
      if (!camera || !(change.restore || fresh[index])) return;
      if (!this[side].lookAs(camera, this.#spotlit(side))) this.#surroundings.dropped(`the ${side} camera`);
    });
    if (change.reveal) this.#reveal(change, !fresh.includes(true));
    else if (view.inStep && !change.restore) this.#align(change.from ?? "left", 0);
    this.source.draw(Boolean(change.reveal || change.restore));
    this.#pairUp();
    for (const side of SIDES) this[side].canvas.paint();
    this.#isStale = false;
    this.#drawCurves();
  }

  /** @param {Side} side @param {TextView} text @param {Change} change */
  #drawText(side, text, { restore }) {
    const camera = this.#store.view[`${side}Camera`];
    text.mark(this.#surroundings.painter(text.stage));
    if (camera && (restore || !this.#textsDrawn.has(text))) this[side].lookAs(camera, []);
    else if (restore) text.reveal(this.#spotlit(side));
    this.#textsDrawn.add(text);
    const { dataset } = this[side].element;
    if (dataset.state !== "ready") performance.mark(`painted ${dataset.stage}`);
    dataset.state = "ready";
  }

  /** @param {Side} side */
  #spotlit(side) {
    const traced = this.#shown.spotlight().sides[side];
    return traced ? [...traced.picked, ...traced.counterpart] : [];
  }

  /** Works out which boxes and lines the curves join. */
  #pairUp() {
    const { pairs } = this.#shown.trace();
    const [left, right] = [this.left.face, this.right.face];
    const linked = left && right && this.#store.view.allLinks ? this.#shown.stageOf("left") : undefined;
    this.curves.element.classList.toggle("matched", this.#documents.holding("matches").length > 0);
    this.curves.sparse = Boolean(this.#store.view.near);
    this.curves.pairs = {
      all: linked ? this.#linkedItems("left", [...linked.byId.keys()]) : [],
      preview: [],
      traced: left && right ? boxPairs(left, right, pairs) : [],
    };
    this.#hovered = "";
  }

  /** @param {Change} change @param {boolean} glide */
  #reveal({ from, restore }, glide) {
    const { view } = this.#store;
    if (!view.picks.length) return;
    const { picked, sides } = this.#shown.spotlight();
    const leader = from ?? SIDES.find((side) => this.#shown.stageOf(side) === picked[0]?.[0]) ?? "left";
    /** @type {number | undefined} */
    let height;
    for (const side of [leader, otherSide(leader)]) {
      const { canvas, text } = this[side];
      if (text && !(restore && view[`${side}Camera`])) {
        height = text.reveal(this.#spotlit(side), height, side === leader) ?? height;
      }
      const [before, traced] = [canvas.shot, sides[side]];
      if (!before || !traced || (restore && view[`${side}Camera`])) continue;
      const boxes = [...traced.picked, ...traced.counterpart].map((id) => shownItem(before.scene, id));
      const all = [...new Set(boxes)].filter((item) => item > 0);
      // Of an open blob, the ops are wanted, and its heading can be far above them.
      const ops = all.filter((item) => !before.scene.layout.open[item]);
      const wanted = ops.length ? ops : all;
      const items = side === leader ? wanted : fromTheThickest(before, wanted);
      /** @param {number} item */
      const isClear = (item) => sees(before, item) && screenRect(before, item).bottom < before.height - ZOOM_BUTTONS;
      const settled = side === leader && (from || (items.every(isClear) && before.eye.zoom >= 0.5));
      if (!settled) this[side].bringIntoView(items, height, glide);
      const after = { ...before, eye: canvas.eye };
      const seen = items.find((item) => sees(after, item));
      if (seen) height = screenRect(after, seen).top + 20;
    }
  }

  /** The links of some nodes of one pane, between the boxes or lines that show them, the left one first.
   * @param {Side} side @param {string[]} ids */
  #linkedItems(side, ids) {
    const [own, other] = [this.#shown.stageOf(side), this.#shown.stageOf(otherSide(side))];
    const [left, right] = [this.left.face, this.right.face];
    if (!own || !other || !left || !right) return [];
    const across = this.#documents.ancestry.crossing(own, other);
    /** @type {(id: string, to: string) => [string, string]} */
    const pair = (id, to) => (side === "left" ? [id, to] : [to, id]);
    return boxPairs(
      left,
      right,
      ids.flatMap((id) => across(id).map((to) => pair(id, to))),
    );
  }

  #ladder = keepLast((/** @type {Scene} */ left, /** @type {Scene} */ right) =>
    ladder(left.layout, right.layout, this.#linkedItems("left", [...left.stage.byId.keys()])),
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

  /** @param {Side} side @param {string[]} ids */
  #preview(side, ids) {
    const key = ids.length ? `${side} ${ids[0]} ${ids.length}` : "";
    if (key === this.#hovered) return;
    this.#hovered = key;
    this.curves.pairs.preview = this.#linkedItems(side, ids);
    this.#drawCurves();
  }
}
