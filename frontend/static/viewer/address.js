// Keeps the address bar and the view the same, so that a link, Back and Forward all work.
import { toast } from "../dom.js";
import { decodeView, encodeView, splitPlace } from "../view/link.js";
import { resolve } from "./trace.js";
import { SIDES } from "./viewer.js";

/** @import { Panes } from "./panes.js" */
/** @import { Viewer } from "./viewer.js" */

const SETTLE_MS = 150;

export class Address {
  #viewer;
  #panes;
  #timer = 0;
  /** @type {Set<string>} */
  #dropped = new Set();
  /** Whether the view came from a link, and has yet to be checked against the model. */
  #unchecked = false;

  /** @param {Viewer} viewer @param {Panes} panes */
  constructor(viewer, panes) {
    this.#viewer = viewer;
    this.#panes = panes;
    panes.onDropped = (what) => this.#drop([what]);
    panes.onMoved = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#replace(), SETTLE_MS);
    };
    viewer.listen(({ step, progress }) => {
      if (step && encodeView(viewer.view) !== location.hash.slice(1)) history.pushState(null, "", this.#href());
      if (this.#unchecked && !progress) this.#check();
    });
    addEventListener("popstate", () => this.open(location.hash));
  }

  /** @param {string} fragment */
  open(fragment) {
    clearTimeout(this.#timer);
    const { view, dropped } = decodeView(fragment);
    this.#dropped.clear();
    this.#drop(dropped);
    this.#unchecked = true;
    // A link with no camera names a node but not what is open, so the node has to be found.
    this.#viewer.update(view, { restore: true, reveal: !view.leftCamera && !view.rightCamera });
  }

  /** The link to exactly what is on screen. */
  link() {
    this.#replace();
    return this.#href();
  }

  #href() {
    return `${location.href.split("#")[0]}#${encodeView(this.#viewer.view)}`.replace(/#$/, "");
  }

  #replace() {
    const viewer = this.#viewer;
    if (this.#panes.busy) return;
    for (const side of SIDES) {
      const camera = this.#panes[side].camera();
      if (camera) viewer.view = { ...viewer.view, [`${side}Camera`]: camera };
    }
    history.replaceState(null, "", this.#href());
  }

  /** Drops what this model does not have, once the stages that could have it are loaded. */
  #check() {
    const viewer = this.#viewer;
    const { view, model } = viewer;
    const coming = model.stages.filter(({ id, status }) => status !== "failed" && !viewer.stages.has(id));
    if (coming.some(({ status }) => status === "ready") || SIDES.some((side) => coming.includes(viewer.stateOf(side))))
      return;
    this.#unchecked = false;
    const lost = view.picks.filter((pick) => {
      return !resolve(viewer, pick).length && !coming.some(({ id }) => id === splitPlace(pick.value)[0]);
    });
    const groups = new Set(
      [...viewer.stages.values()]
        .flatMap((stage) => (view.open.length ? viewer.tree(stage).items : []))
        .map(({ group }) => group?.key),
    );
    const missing = view.open.filter((key) => !groups.has(key));
    const sides = SIDES.filter((side) => view[side] && view[side] !== viewer.stateOf(side).id);
    const overlay = view.overlay && !viewer.overlays().some(({ id }) => id === view.overlay);
    const dropped = [
      ...lost.map(({ kind, value }) => `the ${kind} ${value}`),
      ...missing.map((key) => `the module ${key}`),
      ...sides.map((side) => `the stage ${view[side]}`),
      ...(overlay ? [`the overlay ${view.overlay}`] : []),
    ];
    if (!dropped.length) return;
    this.#drop(dropped);
    const patch = {
      picks: view.picks.filter((pick) => !lost.includes(pick)),
      open: view.open.filter((key) => groups.has(key)),
    };
    viewer.update(
      { ...patch, ...Object.fromEntries(sides.map((side) => [side, ""])), overlay: overlay ? "" : view.overlay },
      {},
    );
  }

  /** @param {string[]} parts */
  #drop(parts) {
    if (parts.every((part) => this.#dropped.has(part))) return;
    for (const part of parts) this.#dropped.add(part);
    const all = [...this.#dropped];
    const rest = all.length > 5 ? `, and ${all.length - 5} more` : "";
    toast(
      `Part of this link does not fit this model, and was dropped: ${all.slice(0, 5).join(", ")}${rest}.`,
      "lasting",
    );
  }
}
