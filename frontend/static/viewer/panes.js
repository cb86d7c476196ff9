// The two panes and the curves between them, kept in line with the view.
import { el, showError } from "../dom.js";
import { nodesIn } from "../graph/tree.js";
import { Pane } from "../pane/pane.js";
import { shownItem } from "../pane/scene.js";
import { boxPairs, Curves } from "./curves.js";
import { createDivider } from "./divider.js";
import { ladder, matchingHeight } from "./in-step.js";
import { resolve, traceOf } from "./trace.js";
import { otherSide, SIDES } from "./viewer.js";

/** @import { Eye, Hit } from "../pane/canvas.js" */
/** @import { Change, Side, Viewer } from "./viewer.js" */

export class Panes {
  curves = new Curves();
  /** Called once the cameras have moved. */
  onMoved = () => {};
  /** @type {(what: string) => void} Called with a part of the view that could not be restored. */
  onDropped = () => {};
  #viewer;
  /** @type {Change | null} What has changed since the last drawing began. */
  #pending = null;
  #drawing = false;
  #hovered = "";

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    const [left, right] = SIDES.map((side) => {
      return new Pane(viewer, side, {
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
    this.element = el("div", { class: "panes" }, this.left.element, divider, this.right.element, this.curves.element);
    viewer.listen((change) => this.#changed(change));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#changed({}));
  }

  /** True while the screen lags behind the view. */
  get busy() {
    return this.#drawing;
  }

  /** @param {Change} change */
  async #changed(change) {
    for (const side of SIDES) this[side].describe();
    if (change.progress) return;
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
    this.onMoved();
  }

  /** @param {Change} change */
  async #draw(change) {
    const scenes = await Promise.all(SIDES.map((side) => this[side].prepare()));
    const { view } = this.#viewer;
    const fresh = SIDES.map((side, index) => this[side].scene?.stage !== scenes[index]?.stage);
    SIDES.forEach((side, index) => {
      const scene = scenes[index];
      if (!scene || scene.stage !== this.#viewer.stageOf(side)) return;
      this[side].present(scene, change.from === side ? change.anchor : undefined);
      const camera = view[`${side}Camera`];
      if (camera && (change.restore || fresh[index]) && !this[side].restore(camera))
        this.onDropped(`the ${side} camera`);
    });
    const { left, right } = this;
    const both = left.scene && right.scene && [left.scene, right.scene];
    this.curves.pairs = {
      all: view.allLinks ? this.#allPairs() : [],
      preview: [],
      traced: both ? boxPairs(both[0], both[1], this.#viewer.trace().pairs) : [],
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
    const viewer = this.#viewer;
    const last = viewer.view.picks.at(-1);
    if (!last) return;
    const picked = resolve(viewer, last);
    const leader = from ?? SIDES.find((side) => viewer.stageOf(side) === picked[0]?.[0]) ?? "left";
    const { sides } = viewer.view.picks.length > 1 ? traceOf(viewer, picked) : viewer.trace();
    let height;
    for (const side of [leader, otherSide(leader)]) {
      const pane = this[side];
      const { scene } = pane;
      const traced = sides[side];
      if (!scene || !traced || (restore && viewer.view[`${side}Camera`])) continue;
      const shown = [...traced.picked, ...traced.counterpart].map((id) => shownItem(scene, id));
      const items = [...new Set(shown)].filter((item) => item > 0);
      const settled =
        side === leader && (from || (items.every((item) => pane.sees(item)) && pane.canvas.eye.zoom >= 0.5));
      if (!settled) pane.bringIntoView(items, height, glide);
      const seen = items.find((item) => pane.sees(item));
      if (seen) height = pane.canvas.screenRect(seen, pane.canvas.eye).top + 20;
    }
  }

  /** Every link, between the boxes that are open. */
  #allPairs() {
    const [left, right] = [this.left.scene, this.right.scene];
    if (!left || !right) return [];
    return this.#viewer.remember("all pairs", [left, right], () => {
      const across = this.#viewer.ancestry.crossing(left.stage, right.stage);
      const pairs = left.stage.nodes.flatMap(({ id }) =>
        across(id).map((other) => /** @type {[string, string]} */ ([id, other])),
      );
      return boxPairs(left, right, pairs);
    });
  }

  /** @param {Side} side @param {Eye} from */
  #steered(side, from) {
    if (this.#viewer.view.inStep) this.#align(side, this[side].canvas.eye.x - from.x);
    this.onMoved();
  }

  /** Moves the other pane to the same place in the model. @param {Side} side @param {number} dx */
  #align(side, dx) {
    const [left, right] = [this.left.scene, this.right.scene];
    if (!left || !right) return;
    const rungs = this.#viewer.remember("ladder", [left, right], () =>
      ladder(left.layout, right.layout, this.#allPairs()),
    );
    const { y, zoom } = this[side].canvas.eye;
    const { canvas } = this[otherSide(side)];
    canvas.look({ x: canvas.eye.x + dx, y: matchingHeight(rungs, side === "left" ? 0 : 1, y), zoom });
  }

  /** @param {Side} side @param {Hit | null} hit */
  #preview(side, hit) {
    const [own, other] = [this[side].scene, this[otherSide(side)].scene];
    const key = hit && own && !own.layout.open[hit.item] ? `${side} ${hit.item} ${hit.node}` : "";
    if (key === this.#hovered || !own || !other) return;
    this.#hovered = key;
    const across = this.#viewer.ancestry.crossing(own.stage, other.stage);
    const ids =
      !key || !hit ? [] : hit.node && !own.tree.items[hit.item].group ? [hit.node] : nodesIn(own.tree, hit.item);
    const pairs = boxPairs(
      own,
      other,
      ids.flatMap((id) => across(id).map((to) => /** @type {[string, string]} */ ([id, to]))),
    );
    this.curves.pairs.preview = side === "left" ? pairs : pairs.map(([a, b]) => [b, a]);
    this.curves.draw(this.left, this.right);
  }
}
