// The one follower of jobs: it starts and cancels them, and listens to the server until all have ended.
import { statusOf } from "./server.js";

/** @import { JobState, Model, Offer, StageState } from "../../schema" */
/** @import { Supply } from "./server.js" */
/** @import { Content } from "../graph/stage.js" */

/** Why the state of the jobs is not known: the model is `gone`, the user is `signed-out`, or the server is `silent`.
 * @typedef {{ kind: "gone" | "signed-out" | "silent", message: string }} Trouble */

const PAUSE_MS = 1000;
const MEASUREMENT = "accuracy";

/** @param {JobState | undefined} job */
export const isWorking = (job) => job?.status === "pending" || job?.status === "running";

/** @param {string} stage */
const routeOf = (stage) => `stages/${encodeURIComponent(stage)}`;

/** @param {Error} error @returns {Trouble} */
function troubleOf(error) {
  const status = statusOf(error);
  return { kind: status === 404 ? "gone" : status === 401 ? "signed-out" : "silent", message: error.message };
}

export class JobFollower {
  /** @type {Trouble | null} */
  trouble = null;
  #supply;
  /** @type {(() => void)[]} */
  #listeners = [];
  /** @type {Map<string, number>} For each job that was asked for, the first question whose answer will show it. */
  #asking = new Map();
  /** @type {Map<string, string>} */
  #refusals = new Map();
  /** @type {Map<string, Offer>} Stages with other options, which the server lists only once they are asked for. */
  #proposed = new Map();
  #questions = 0;
  #answered = 0;
  #isListening = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Supply} supply @param {Model} model */
  constructor(supply, model) {
    this.#supply = supply;
    /** The server's latest answer. */
    this.model = model;
    this.canAsk = Boolean(supply.path);
    this.canChange = Boolean(supply.path) && model.access !== "reader";
  }

  /** @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.push(listener);
  }

  /** @returns {StageState[]} the model's stages, and those that are being asked for or were refused */
  get stages() {
    const proposed = [...this.#proposed.values()].filter(({ id }) => !this.#isListed(id));
    const offered = [...this.model.available, ...proposed].filter(({ id }) => this.#wasAskedFor(id));
    /** @type {StageState[]} */
    const known = [
      ...this.model.stages,
      ...offered.map((offer) => ({ ...offer, status: /** @type {const} */ ("failed") })),
    ];
    return known.map((stage) => this.#asAsked(routeOf(stage.id), stage));
  }

  /** The stages that can still be asked for. */
  get offers() {
    return this.model.available.filter(({ id }) => !this.#wasAskedFor(id));
  }

  /** The stages that hold some content, or would once they were made. @param {Content} content */
  promising(content) {
    return [...this.model.stages, ...this.model.available].filter(({ holds }) => holds?.includes(content));
  }

  /** Whether the files to measure are still on their way. */
  get sendingWeights() {
    return this.#asking.has(MEASUREMENT);
  }

  /** @param {string} stage @returns {string | undefined} why the server turned down the last request about it */
  refusal(stage) {
    return this.#refusals.get(routeOf(stage));
  }

  get measurementRefusal() {
    return this.#refusals.get(MEASUREMENT);
  }

  /** Asks for a stage, or retries it. @param {string} stage */
  make(stage) {
    return this.#send(routeOf(stage), "");
  }

  /** Asks for a stage that need not be on offer. @param {Offer} stage */
  propose(stage) {
    this.#proposed.set(stage.id, stage);
    return this.make(stage.id);
  }

  /** @param {string} stage */
  cancel(stage) {
    return this.#send(routeOf(stage), "/cancel");
  }

  /** @param {FormData} files */
  measure(files) {
    return this.#send(MEASUREMENT, "?wait=false", files);
  }

  cancelMeasurement() {
    return this.#send(MEASUREMENT, "/cancel");
  }

  /** Tells the listeners, and asks again if anything is unfinished. */
  follow() {
    clearTimeout(this.#timer);
    if (this.trouble || [...this.model.stages, this.model.measurement].some(isWorking)) {
      // A browser has six connections to a server, which tabs in the background must not hold.
      const mustPause = this.trouble || !this.model.revision || globalThis.document?.hidden;
      if (mustPause) this.#timer = setTimeout(() => this.refresh(), PAUSE_MS);
      else if (!this.#isListening) this.#listen();
    }
    for (const listener of this.#listeners) listener();
  }

  async refresh() {
    await this.#fetchModel();
    this.follow();
  }

  /** Waits for the model to change. */
  async #listen() {
    this.#isListening = true;
    await this.#fetchModel(this.model.revision);
    this.#isListening = false;
    this.follow();
  }

  /** @param {string} [since] */
  async #fetchModel(since) {
    const question = ++this.#questions;
    const answer = await this.#supply.model(since).catch((/** @type {Error} */ error) => error);
    // An answer that was overtaken describes the past.
    if (question < this.#answered) return;
    this.#answered = question;
    this.trouble = answer instanceof Error ? troubleOf(answer) : null;
    if (answer instanceof Error) return;
    // A refusal is stale once its job has moved on, as when a colleague has asked for the same stage.
    for (const { id, status } of answer.stages) {
      if (status !== this.model.stages.find((stage) => stage.id === id)?.status) this.#refusals.delete(routeOf(id));
    }
    this.model = answer;
    for (const [job, first] of this.#asking) if (first <= question) this.#asking.delete(job);
  }

  /** @param {string} job @param {string} action @param {FormData} [body] */
  async #send(job, action, body) {
    if (action !== "/cancel") this.#asking.set(job, Infinity);
    this.#refusals.delete(job);
    this.follow();
    const refusal = await this.#supply.post(job + action, body).then(
      () => "",
      (/** @type {Error} */ error) => error.message,
    );
    if (this.#asking.has(job)) this.#asking.set(job, this.#questions + 1);
    // The reply is a model too, but nothing says how it is ordered among the answers to other requests.
    await this.#fetchModel();
    if (refusal) this.#asking.delete(job);
    if (refusal) this.#refusals.set(job, refusal);
    this.follow();
  }

  /** @param {string} stage */
  #isListed(stage) {
    return [...this.model.stages, ...this.model.available].some(({ id }) => id === stage);
  }

  /** @param {string} stage */
  #wasAskedFor(stage) {
    return this.#asking.has(routeOf(stage)) || this.#refusals.has(routeOf(stage));
  }

  /** @param {string} job @param {StageState} state @returns {StageState} */
  #asAsked(job, state) {
    const asked = state.status === "failed" && this.#asking.has(job);
    return asked
      ? { ...state, status: "pending", error: undefined, cancelled: undefined, waiting: "Asking the server" }
      : state;
  }
}
