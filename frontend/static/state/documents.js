// The stages, tables and profiles that have been downloaded. What is read from here does not depend on their order of arrival.
import { Ancestry } from "../graph/ancestry.js";
import { derivedStages } from "../graph/derived.js";
import { Stage } from "../graph/stage.js";

/** @import { Model, Numbers, Profile, StageState } from "../../schema" */
/** @import { Content } from "../graph/stage.js" */

// Stages that arrive this close together are drawn once.
const GATHER_MS = 30;

export class Documents {
  /** @type {Map<string, Stage>} In the model's order, each followed by the stages that lie inside it. */
  stages = new Map();
  /** @type {Map<string, Numbers>} */
  numbers = new Map();
  /** @type {Map<string, Profile>} */
  profiles = new Map();
  ancestry = new Ancestry(this.stages, () => this.#ready);
  /** @type {Map<string, string>} Why a ready stage could not be downloaded. */
  failures = new Map();
  /** Counts the changes of `stages`, for whatever is derived from all of them. */
  version = 0;
  /** @type {StageState[]} */
  #ready = [];
  /** @type {Map<string, Promise<unknown>>} */
  #downloads = new Map();
  #underWay = 0;
  /** @type {WeakMap<object, string>} */
  #titles = new WeakMap();
  /** @type {Map<string, Stage[]>} What has come since the last announcement: a stage and those in it, or nothing. */
  #gathered = new Map();
  /** @type {(() => void)[]} */
  #afterAnnouncing = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #fetch;
  #arrived;

  /** @param {(route: string) => Promise<any>} fetch
   * @param {(stages?: string[]) => void} arrived Called when a table has come, or stages have come or failed to. */
  constructor(fetch, arrived) {
    this.#fetch = fetch;
    this.#arrived = arrived;
  }

  /** @param {Content} content */
  holding(content) {
    return [...this.stages.values()].filter(({ holds }) => holds.includes(content));
  }

  /** Downloads whatever the model has ready that is not here yet, and drops the tables that it has lost. @param {Model} model */
  async load({ stages, numbers, profiles = [] }) {
    this.#ready = stages.filter(({ status }) => status === "ready");
    // A damaged stage is made again, and then deserves another try.
    for (const { id, status } of stages) if (status !== "ready") this.forgetFailure(id);
    // Stages wait for the tables, so that a link's overlay is known by the time that its stages are.
    const tables = Promise.all([this.#loadAttached("numbers", numbers), this.#loadAttached("profiles", profiles)]);
    /** @param {StageState} state */
    const load = (state) => this.#once(`stages/${state.id}`, () => this.#loadStage(state, tables));
    await Promise.all([tables, ...this.#ready.map(load)]);
  }

  /** Lets the next `load` try a stage again. @param {string} stage */
  forgetFailure(stage) {
    if (this.failures.delete(stage)) this.#downloads.delete(`stages/${stage}`);
  }

  /** @param {string} name @param {() => Promise<void>} download */
  #once(name, download) {
    if (!this.#downloads.has(name)) this.#downloads.set(name, download());
    return this.#downloads.get(name);
  }

  /** @param {"numbers" | "profiles"} kind @param {string[]} ids */
  #loadAttached(kind, ids) {
    for (const id of this[kind].keys()) {
      if (ids.includes(id)) continue;
      this[kind].delete(id);
      this.#downloads.delete(`${kind}/${id}`);
    }
    /** @param {string} id */
    const download = async (id) => {
      // A damaged table must not keep the graphs from opening.
      const found = await this.#fetch(`${kind}/${id}`).catch(() => null);
      if (!found) return;
      this[kind].set(id, found);
      this.#titles.set(found, found.title);
      this.#tellApart(kind);
      if (this.stages.size) this.#arrived();
    };
    return Promise.all(ids.map((id) => this.#once(`${kind}/${id}`, () => download(id))));
  }

  /** Two of one title each get the start of their id. @param {"numbers" | "profiles"} kind */
  #tellApart(kind) {
    /** @type {[string, { title: string }][]} */
    const all = [...this[kind]];
    for (const alike of Map.groupBy(all, ([, it]) => this.#titles.get(it)).values()) {
      for (const [id, it] of alike) it.title = `${this.#titles.get(it)}${alike[1] ? ` #${id.slice(0, 4)}` : ""}`;
    }
  }

  /** @param {StageState} state @param {Promise<unknown>} tables */
  async #loadStage({ id, title, holds }, tables) {
    this.#underWay++;
    try {
      const [graph] = await Promise.all([this.#fetch(`stages/${id}/graph`), tables]);
      performance.mark(`arrived ${id}`);
      const stage = new Stage(graph, title, holds);
      this.#gathered.set(id, [stage, ...derivedStages(stage)]);
    } catch (error) {
      this.failures.set(id, /** @type {Error} */ (error).message);
      this.#gathered.set(id, []);
    }
    const announced = new Promise((resolve) => this.#afterAnnouncing.push(() => resolve(undefined)));
    if (--this.#underWay) this.#timer ??= setTimeout(() => this.#announce(), GATHER_MS);
    else this.#announce();
    await announced;
  }

  #announce() {
    const gathered = this.#gathered;
    clearTimeout(this.#timer);
    [this.#gathered, this.#timer] = [new Map(), undefined];
    for (const resume of this.#afterAnnouncing.splice(0)) resume();
    const all = [...this.stages.values(), ...[...gathered.values()].flat()];
    /** @param {Stage} part */
    const place = (part) => this.#ready.findIndex((state) => state.id === (part.owner ?? part).id);
    this.stages.clear();
    for (const part of all.sort((a, b) => place(a) - place(b))) this.stages.set(part.id, part);
    this.version++;
    this.#arrived([...gathered.keys()]);
  }
}
