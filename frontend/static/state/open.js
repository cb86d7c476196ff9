// Creates the owners of one model's state, and ties them to each other.
import { nameFiles } from "../graph/files.js";
import { Documents } from "./documents.js";
import { JobFollower } from "./follower.js";
import { AnswerFollower } from "./report.js";
import { Shown } from "./shown.js";
import { SourceTexts } from "./sources.js";
import { SIDES, ViewStore } from "./store.js";

/** @import { Diff, Model, Report } from "../../schema" */
/** @import { Supply } from "./server.js" */
/** @import { Side } from "./store.js" */
/** @import { Place } from "./trace.js" */

/** A part of the page names the owners that it needs, and hands on no more than those.
 * @typedef {object} Owners
 * @property {ViewStore} store
 * @property {JobFollower} jobs
 * @property {Documents} documents
 * @property {AnswerFollower<Report>} report
 * @property {AnswerFollower<Diff>} diff Only a pair of builds has one.
 * @property {SourceTexts} sources
 * @property {Shown} shown
 * @property {Supply} supply
 */

/** Nothing is downloaded until `jobs.follow()` or `documents.load()`.
 * @param {Supply} supply @param {Model} model @param {(key: string) => Place[]} rowPlaces @returns {Owners} */
export function openModel(supply, model, rowPlaces) {
  nameFiles(model.paths);
  /** @type {ViewStore} */
  const store = new ViewStore(() => shown.uncovering());
  const jobs = new JobFollower(supply, model);
  const documents = new Documents(supply.document, arrived);
  /** @type {Shown} */
  const shown = new Shown(store, documents, jobs, rowPlaces, () => report.version + diff.version);
  /** @param {Side} side */
  const isSettled = (side) => Boolean(shown.stageOf(side)) || shown.stateOf(side).status === "failed";
  /** @param {string} route @returns {AnswerFollower<any>} */
  const follow = (route) =>
    new AnswerFollower(
      () => supply.document(route),
      jobs,
      () => SIDES.every(isSettled),
      reported,
    );
  const [report, diff] = [follow("report"), follow("diff")];
  const sources = new SourceTexts(supply.document, Boolean(model.has_sources), arrived);

  // A link that names a finding, and no camera, can only be followed once the report is here.
  let isOwed = false;
  store.subscribe(({ unread, step, reveal }) => {
    if (unread || step) isOwed = Boolean(unread && reveal) && store.view.picks.some(({ kind }) => kind === "row");
  });

  function reported() {
    const reveal = isOwed && shown.trace().picked.length > 0;
    isOwed &&= !reveal;
    store.update({}, { reveal });
  }

  /** @param {string[]} ids of stages */
  function arrived(ids = []) {
    // The model says whether the stage was damaged, was deleted, or has lost its server.
    if (ids.some((id) => documents.failures.has(id))) jobs.refresh();
    const sides = SIDES.filter((side) => ids.includes(shown.stageOf(side)?.owner?.id ?? shown.stateOf(side).id));
    const from = SIDES.find((side) => store.view[`${side}Camera`]);
    const restore = sides.some((side) => store.view[`${side}Camera`]);
    const reveal = sides.some((side) => !store.view[`${side}Camera`]);
    store.update({}, { ...(restore && { restore }), ...(reveal && { reveal, from }) });
  }

  jobs.subscribe(() => {
    report.renew();
    diff.renew();
    if (jobs.trouble) for (const id of documents.failures.keys()) documents.forgetFailure(id);
    else documents.load(jobs.model);
  });
  return { store, jobs, documents, report, diff, sources, shown, supply };
}

/** Shows a stage, and asks for it if it is only on offer.
 * @param {{ store: ViewStore, jobs: JobFollower }} owners @param {Side} side @param {string} stage */
export function chooseStage({ store, jobs }, side, stage) {
  if (jobs.offers.some(({ id }) => id === stage)) jobs.make(stage);
  store.showStage(side, stage);
}
