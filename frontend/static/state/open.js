// Creates the owners of one model's state, and ties them to each other.
import { Documents } from "./documents.js";
import { JobFollower } from "./follower.js";
import { Shown } from "./shown.js";
import { SIDES, ViewStore } from "./store.js";

/** @import { Model } from "../../schema" */
/** @import { Supply } from "./server.js" */
/** @import { Side } from "./store.js" */
/** @import { Place } from "./trace.js" */

/** A part of the page names the owners that it needs, and hands on no more than those.
 * @typedef {{ store: ViewStore, jobs: JobFollower, documents: Documents, shown: Shown, supply: Supply }} Owners */

/** Nothing is downloaded until `jobs.follow()`.
 * @param {Supply} supply @param {Model} model @param {(key: string) => Place[]} rowPlaces @returns {Owners} */
export function openModel(supply, model, rowPlaces) {
  /** @type {ViewStore} */
  const store = new ViewStore(() => shown.uncovering());
  const jobs = new JobFollower(supply, model);
  const documents = new Documents(supply.document, arrived);
  const shown = new Shown(store, documents, jobs, rowPlaces);

  /** @param {string} [id] */
  function arrived(id) {
    // The model says whether the stage was damaged, was deleted, or has lost its server.
    if (id && documents.failures.has(id)) jobs.refresh();
    const side = id && SIDES.find((one) => [shown.stateOf(one).id, shown.stageOf(one)?.owner?.id].includes(id));
    const from = SIDES.find((other) => other !== side && store.view[`${other}Camera`]);
    store.update({}, !side ? {} : store.view[`${side}Camera`] ? { restore: true } : { reveal: true, from });
  }

  jobs.subscribe(() => {
    if (jobs.trouble) for (const id of documents.failures.keys()) documents.forgetFailure(id);
    else documents.load(jobs.model);
  });
  return { store, jobs, documents, shown, supply };
}

/** Shows a stage, and asks for it if it is only on offer.
 * @param {{ store: ViewStore, jobs: JobFollower }} owners @param {Side} side @param {string} stage */
export function chooseStage({ store, jobs }, side, stage) {
  if (jobs.offers.some(({ id }) => id === stage)) jobs.make(stage);
  store.showStage(side, stage);
}
