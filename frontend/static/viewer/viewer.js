// One model and the view of it. Holds no DOM: the parts of the page listen to it, and tell it what the user did.
import { call } from "../api.js";
import { Ancestry } from "../graph/ancestry.js";
import { derivedStages } from "../graph/derived.js";
import { Fates } from "../graph/fate.js";
import { search } from "../graph/search.js";
import { Stage } from "../graph/stage.js";
import { buildTree, firstOpen, groupsAround, isSmall } from "../graph/tree.js";
import { defaultView } from "../view/link.js";
import { resolve, traceOf } from "./trace.js";

/** @import { Model, StageState } from "../../schema" */
/** @import { Supply } from "../api.js" */
/** @import { Item, Tree } from "../graph/tree.js" */
/** @import { Pick, View } from "../view/link.js" */
/** @import { Feature } from "./features.js" */
/** @typedef {"left" | "right"} Side */

/**
 * Why the view changed, which decides what the cameras and the browser's history do.
 * @typedef {object} Change
 * @property {boolean} [step] It gets its own entry in the history.
 * @property {boolean} [restore] The view's cameras apply.
 * @property {boolean} [reveal] The selection is brought into view.
 * @property {Side} [from] The pane that was clicked, which stays still.
 * @property {number} [anchor] The box in that pane that stays still.
 * @property {boolean} [progress] Only the state of a stage has changed.
 */

/** @type {Side[]} */
export const SIDES = ["left", "right"];
const POLL_MS = 200;
const MOST_REVEALED = 24;
const SMALL_SUBGRAPH = 40;

export class Viewer {
  view = defaultView();
  /** @type {Map<string, Stage>} */
  stages = new Map();
  /** @type {Map<string, import("../../schema").Numbers>} */
  numbers = new Map();
  ancestry = new Ancestry(this.stages);
  /** @type {((change: Change) => void)[]} */
  #listeners = [];
  /** @type {Map<string, { inputs: unknown[], value: any }>} */
  #remembered = new Map();
  /** @type {Map<string, string>} */
  #loadErrors = new Map();
  #polling = false;

  /** @param {Supply} supply @param {Model} model @param {Feature[]} features */
  constructor(supply, model, features) {
    this.supply = supply;
    this.model = model;
    this.features = features;
    this.canChange = Boolean(supply.path) && model.access !== "reader";
  }

  /** @param {(change: Change) => void} listener */
  listen(listener) {
    this.#listeners.push(listener);
  }

  /** @param {Partial<View>} patch @param {Change} [change] */
  update(patch, change = { step: true }) {
    this.view = { ...this.view, ...patch };
    if (change.reveal) this.#openAroundSelection();
    for (const listener of this.#listeners) listener(change);
  }

  /** Computes a value again only when its inputs have changed.
   * @template T @param {string} name @param {unknown[]} inputs @param {() => T} compute @returns {T} */
  remember(name, inputs, compute) {
    const known = this.#remembered.get(name);
    if (known && inputs.every((input, index) => input === known.inputs[index])) return known.value;
    const value = compute();
    this.#remembered.set(name, { inputs, value });
    return value;
  }

  /** Loads each stage as it becomes ready, until none is being made. */
  async follow() {
    if (this.#polling) return;
    this.#polling = true;
    const missing = this.model.numbers.filter((id) => !this.numbers.has(id) && !this.stages.size);
    // A damaged table must not keep the graphs from opening.
    await Promise.allSettled(
      missing.map(async (id) => this.numbers.set(id, await this.supply.document(`numbers/${id}`))),
    );
    const working = () => this.model.stages.some(({ status }) => status === "pending" || status === "running");
    const unloaded = () =>
      this.model.stages.filter(
        ({ id, status }) => status === "ready" && !this.stages.has(id) && !this.#loadErrors.has(id),
      );
    while (working() || unloaded().length) {
      await Promise.all(unloaded().map((state) => this.#load(state)));
      if (!working()) continue;
      await new Promise((wake) => setTimeout(wake, POLL_MS));
      // The server may be restarting; it resumes the job, so the page keeps asking.
      this.model = await this.supply.model().catch(() => this.model);
      this.update({}, { progress: true });
    }
    this.#polling = false;
  }

  /** @param {StageState} state */
  async #load({ id, title }) {
    try {
      const graph = await this.supply.document(`stages/${id}/graph`);
      performance.mark(`arrived ${id}`);
      const stage = new Stage(graph, title);
      for (const part of [stage, ...derivedStages(stage)]) this.stages.set(part.id, part);
    } catch (error) {
      this.#loadErrors.set(id, /** @type {Error} */ (error).message);
    }
    const side = SIDES.find((candidate) =>
      [this.stateOf(candidate).id, this.stageOf(candidate)?.owner?.id].includes(id),
    );
    const placed = side && this.view[`${side}Camera`];
    const from = SIDES.find((other) => other !== side && this.view[`${other}Camera`]);
    this.update({}, placed ? { restore: true } : side ? { reveal: true, from } : {});
  }

  /** Asks the server to make, retry or cancel a stage. @param {string} stage @param {string} action */
  async ask(stage, action) {
    if (!this.#loadErrors.delete(stage) || stage !== this.model.stages[0].id) {
      this.model = await call(`${this.supply.path}/stages/${encodeURIComponent(stage)}${action}`, { method: "POST" });
    }
    this.update({}, { progress: true });
    await this.follow();
  }

  /** The stages that a pane can show. */
  choices() {
    const shown = this.shownStages();
    const derived = [...this.stages.values()].filter(
      (stage) => stage.owner && (shown.includes(stage) || !stage.owner.steps.length),
    );
    const offers = this.model.available.map(({ id, title }) => ({ id, title: `${title}…` }));
    return [...this.model.stages, ...derived, ...offers].map(({ id, title }) => ({ id, title }));
  }

  /** Shows a stage, asking for it first if it has not been made.
   * @param {Side} side @param {string} id @param {Partial<View>} [patch] */
  showStage(side, id, patch = {}) {
    const offer = this.model.available.find((stage) => stage.id === id);
    if (offer) {
      const available = this.model.available.filter((other) => other !== offer);
      this.model = {
        ...this.model,
        available,
        stages: [...this.model.stages, { ...offer, status: /** @type {const} */ ("pending") }],
      };
      this.ask(id, "").catch((error) => {
        this.#loadErrors.set(id, error.message);
        this.update({}, { progress: true });
      });
    }
    this.update({ ...patch, [side]: id, [`${side}Camera`]: null }, { step: true, reveal: true, from: otherSide(side) });
  }

  /** @param {Side} side @returns {StageState} */
  stateOf(side) {
    const { stages } = this.model;
    const derived = this.stages.get(this.view[side]);
    if (derived?.owner) return { id: derived.id, title: derived.title, status: "ready" };
    const state =
      stages.find(({ id }) => id === this.view[side]) ??
      stages[side === "left" ? 0 : this.#defaultRight()] ??
      stages[0];
    const error = this.#loadErrors.get(state.id);
    return error ? { ...state, status: "failed", error } : state;
  }

  /** The edge graph of an upload, and the end of a recording. */
  #defaultRight() {
    const { stages } = this.model;
    return stages[1]?.id === "edge"
      ? 1
      : Math.max(
          1,
          stages.findLastIndex(({ id }) => id === "final"),
        );
  }

  /** @param {Side} side */
  stageOf(side) {
    return this.stages.get(this.stateOf(side).id);
  }

  shownStages() {
    return [...new Set(SIDES.flatMap((side) => this.stageOf(side) ?? []))];
  }

  /** Changes whenever the panes' stages, or those between them, do. */
  #shownKey() {
    return `${SIDES.map((side) => this.stateOf(side).id)} ${this.stages.size}`;
  }

  /** @param {Stage} stage */
  tree(stage) {
    return this.remember(`tree ${stage.id}`, [stage], () => buildTree(stage));
  }

  trace() {
    const { picks } = this.view;
    return this.remember("trace", [picks, this.#shownKey()], () =>
      traceOf(
        this,
        picks.flatMap((pick) => resolve(this, pick)),
      ),
    );
  }

  /** What happened between the two stages on screen, if one was made from the other. */
  fates() {
    return this.remember("fates", [this.#shownKey()], () => {
      const [earlier, later] = this.shownStages().sort(
        (a, b) => this.ancestry.line(a).length - this.ancestry.line(b).length,
      );
      return later && !later.graph.matches && !later.owner?.graph.code && this.ancestry.line(later).includes(earlier)
        ? new Fates(this.ancestry, earlier, later)
        : null;
    });
  }

  /** @param {Stage} stage */
  hits(stage) {
    const query = this.view.search;
    return this.remember(`hits ${stage.id}`, [query, this.#shownKey()], () =>
      search(this.ancestry, stage, query, this.fates()),
    );
  }

  overlays() {
    return this.features.flatMap((feature) => feature.overlays?.(this) ?? []);
  }

  /** @param {Stage} stage */
  painter(stage) {
    return (
      this.overlays()
        .find(({ id }) => id === this.view.overlay)
        ?.painter(stage) ?? null
    );
  }

  /** @param {Tree} tree @param {number} index @returns {boolean} whether a group is open unless the view names it */
  #opensByDefault(tree, index) {
    const { depth, count, group, node } = tree.items[index];
    if (this.view.depth !== null) return depth <= this.view.depth;
    if (node) return count <= SMALL_SUBGRAPH;
    // The first stage decides for both panes, so that they show the same modules.
    const leading = this.stages.get(this.model.stages[0].id);
    const first = leading && this.remember("first open", [leading], () => firstOpen(this.tree(leading)));
    return first?.get(group?.key ?? "") ?? isSmall(tree, index);
  }

  /** @param {Stage} stage @returns {Uint8Array} 1 for each open group of its tree */
  openItems(stage) {
    const { depth, open, closed } = this.view;
    const inputs = [stage, depth, open, closed, this.stages.size];
    return this.remember(`open ${stage.id}`, inputs, () => Uint8Array.from(this.#decideOpen(this.tree(stage))));
  }

  /** @param {Tree} tree */
  #decideOpen(tree) {
    const [open, closed] = [new Set(this.view.open), new Set(this.view.closed)];
    return tree.items.map(({ group }, index) => {
      if (!group || !index) return Number(!index);
      return Number(open.has(group.key) || (!closed.has(group.key) && this.#opensByDefault(tree, index)));
    });
  }

  /** @param {string[]} keys @param {boolean} opened @returns {Partial<View>} */
  #withGroups(keys, opened) {
    const [open, closed] = [this.view.open, this.view.closed].map((list) => list.filter((key) => !keys.includes(key)));
    (opened ? open : closed).push(...new Set(keys));
    return { open, closed };
  }

  /** Opens or closes a group in both panes. @param {Stage} stage @param {number} index @param {Side} from */
  toggle(stage, index, from) {
    const { items } = this.tree(stage);
    const opening = !this.openItems(stage)[index];
    let last = index;
    // A module that only wraps another opens with it.
    while (opening && items[last + 1].group && items[last + 1].end === items[index].end) last++;
    const keys = items.slice(index, last + 1).map(keyOf);
    this.update(this.#withGroups(keys, opening), { step: true, from, anchor: index });
  }

  #openAroundSelection() {
    if (this.view.picks.at(-1)?.kind === "module") return;
    const keys = SIDES.flatMap((side) => {
      const [stage, traced] = [this.stageOf(side), this.trace().sides[side]];
      if (!stage || !traced) return [];
      const tree = this.tree(stage);
      const open = this.openItems(stage);
      const ids = [...traced.picked, ...traced.counterpart];
      const few = ids.length <= MOST_REVEALED && this.view.picks.at(-1)?.kind === "node";
      const around = (few ? ids : ids.slice(0, 1)).flatMap((id) => groupsAround(tree, tree.itemOf.get(id) ?? 0));
      return around.filter((index) => !open[index]).map((index) => keyOf(tree.items[index]));
    });
    if (keys.length) this.view = { ...this.view, ...this.#withGroups(keys, true) };
  }

  /** Selects. With `add`, a pick that is already selected is dropped instead.
   * @param {Pick[]} picks @param {{ add?: boolean, from?: Side }} [how] */
  pick(picks, { add = false, from } = {}) {
    const old = this.view.picks;
    /** @param {Pick[]} list @param {Pick[]} others */
    const without = (list, others) => list.filter((a) => !others.some((b) => a.kind === b.kind && a.value === b.value));
    const next = add ? [...without(old, picks), ...without(picks, old)] : picks;
    if (next.length || old.length) this.update({ picks: next }, { step: true, reveal: true, from });
  }
}

/** @param {Item} item */
const keyOf = ({ group }) => group?.key ?? "";

/** @param {Side} side @returns {Side} */
export const otherSide = (side) => (side === "left" ? "right" : "left");
