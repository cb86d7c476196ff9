// The model's report, or a pair's diff. It is asked for when something first reads it, and again once the model has changed.
import { isWorking } from "./follower.js";

/** @import { NodeRef } from "../../schema" */
/** @import { Documents } from "./documents.js" */
/** @import { JobFollower } from "./follower.js" */
/** @import { Place } from "./trace.js" */

/** @param {Documents} documents @param {NodeRef[]} nodes @returns {Place[]} those whose stages are here */
export function placesAmong({ stages }, nodes) {
  return nodes.flatMap(({ stage: id, node }) => {
    const stage = stages.get(id);
    return stage?.byId.has(node) ? [/** @type {Place} */ ([stage, node])] : [];
  });
}

/** @template Answer */
export class AnswerFollower {
  /** Why the last request failed. */
  failure = "";
  /** Whether it has been read, and a newer one is still to come. */
  loading = false;
  /** Counts the answers. */
  version = 0;
  /** @type {Answer | null} */
  #answer = null;
  #asked = "";
  #fetch;
  #jobs;
  #mayAsk;
  #arrived;

  /** @param {() => Promise<Answer>} fetch @param {JobFollower} jobs
   * @param {() => boolean} mayAsk False while the panes wait for their graphs, which come first.
   * @param {() => void} arrived */
  constructor(fetch, jobs, mayAsk, arrived) {
    this.#fetch = fetch;
    this.#jobs = jobs;
    this.#mayAsk = mayAsk;
    this.#arrived = arrived;
  }

  /** The latest that has come, if any. */
  read() {
    const { stages, profiles } = this.#jobs.model;
    const basis = JSON.stringify([
      stages.map((stage) => [stage.id, isWorking(stage) || stage.status, stage.error]),
      profiles,
    ]);
    if (basis !== this.#asked) {
      this.loading = true;
      if (this.#mayAsk()) this.#ask(basis);
    }
    return this.#answer;
  }

  /** A stage that fails brings no document, and still changes the report. */
  renew() {
    if (this.#asked || this.loading) this.read();
  }

  retry() {
    [this.#asked, this.failure] = ["", ""];
    this.#arrived();
  }

  /** @param {string} basis */
  async #ask(basis) {
    this.#asked = basis;
    const answer = await this.#fetch().catch((/** @type {Error} */ error) => error);
    if (basis !== this.#asked) return;
    this.loading = false;
    this.version++;
    this.failure = answer instanceof Error ? answer.message : "";
    if (!(answer instanceof Error)) this.#answer = answer;
    this.#arrived();
  }
}
