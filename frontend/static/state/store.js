// The one owner of the view. Everything on screen is derived from it, and every change goes through it.
import { defaultView } from "./link.js";
import { profileOf } from "./profiles.js";

/** @import { Pick, View } from "./link.js" */
/** @typedef {"left" | "right"} Side */

/**
 * Why the view changed, which decides what the cameras and the browser's history do.
 * @typedef {object} Change
 * @property {boolean} [step] It gets its own entry in the history.
 * @property {boolean} [restore] The view's cameras apply.
 * @property {boolean} [reveal] The selection is brought into view.
 * @property {Side} [from] The pane that was clicked, which stays still.
 * @property {number} [anchor] The box in that pane that stays still.
 * @property {string[]} [unread] Set when the view comes from a link: the parts of it that could not be read.
 */

/** @type {Side[]} */
export const SIDES = ["left", "right"];

/** @param {Side} side @returns {Side} */
export const otherSide = (side) => (side === "left" ? "right" : "left");

/** @param {Pick[]} picks @param {Pick[]} others */
const without = (picks, others) => picks.filter((a) => !others.some((b) => a.kind === b.kind && a.value === b.value));

export class ViewStore {
  #view = defaultView();
  /** @type {((change: Change) => void)[]} */
  #listeners = [];
  #uncover;
  /** What else changes with a new selection, which only the screen knows.
   * @type {(picks: Pick[], from?: Side) => Partial<View>} */
  accompany = () => ({});

  /** @param {() => Partial<View>} uncover What has to open for the selection to show. */
  constructor(uncover) {
    this.#uncover = uncover;
  }

  /** @returns {Readonly<View>} */
  get view() {
    return this.#view;
  }

  /** @param {(change: Change) => void} listener */
  subscribe(listener) {
    this.#listeners.push(listener);
  }

  /** @param {Partial<View>} patch @param {Change} [change] */
  update(patch, change = { step: true }) {
    // A profile that was chosen through its overlay stays chosen under the next overlay.
    const profile = patch.overlay !== undefined && (profileOf(patch.overlay) || profileOf(this.#view.overlay));
    this.#view = { ...this.#view, ...(profile && { profile }), ...patch };
    // The cameras are about to move. If the next step comes before they rest, Back has to find the selection anew.
    const isMoving = change.step && change.reveal && this.#view.picks.length > 0 && "picks" in patch;
    if (isMoving) this.#view = { ...this.#view, leftCamera: null, rightCamera: null };
    if (change.reveal) this.#view = { ...this.#view, ...this.#uncover() };
    for (const listener of this.#listeners) listener(change);
  }

  /** Notes what the screen already shows, such as where the cameras have come to rest. Nobody is told.
   * @param {Partial<View>} patch */
  note(patch) {
    this.#view = { ...this.#view, ...patch };
  }

  /** Selects. With `add`, a pick that is already selected is dropped instead.
   * @param {Pick[]} picks @param {{ add?: boolean, from?: Side, patch?: Partial<View> }} [how] */
  pick(picks, { add = false, from, patch } = {}) {
    const old = this.#view.picks;
    const next = add ? [...without(old, picks), ...without(picks, old)] : picks;
    if (!next.length && !old.length) return;
    this.update({ picks: next, file: "", ...this.accompany(next, from), ...patch }, { step: true, reveal: true, from });
  }

  /** @param {Side} side @param {string} stage @param {Partial<View>} [patch] */
  showStage(side, stage, patch = {}) {
    const change = { step: true, reveal: true, from: otherSide(side) };
    this.update({ ...patch, [side]: stage, [`${side}Camera`]: null }, change);
  }

  /** @param {"focus" | "allLinks" | "inStep"} key */
  flip(key) {
    this.update({ [key]: !this.#view[key] }, { step: true, reveal: key === "focus" });
  }

  /** Turns a pane from graph to text, or back. @param {Side} side */
  flipText(side) {
    this.update({ [`${side}Text`]: !this.#view[`${side}Text`] }, { step: true, reveal: true, from: otherSide(side) });
  }

  /** @param {number | null} depth */
  expandTo(depth) {
    this.update({ depth, open: [], closed: [] });
  }
}
