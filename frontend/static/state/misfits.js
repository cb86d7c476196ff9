// The parts of a link's view that this model does not have.
import { treeOf } from "../graph/tree.js";
import { splitPlace } from "./link.js";
import { BEST, NOTHING, profileOf } from "./profiles.js";
import { SIDES } from "./store.js";

/** @import { View } from "./link.js" */
/** @import { Owners } from "./open.js" */

/** @param {Owners} owners @param {string[]} overlays
 * @returns {{ names: string[], patch: Partial<View> } | null} null until the stages that could have them are here */
export function misfits({ store: { view }, jobs, documents, report, diff, shown }, overlays) {
  const coming = jobs.stages.filter(({ id, status }) => status !== "failed" && !documents.stages.has(id));
  /** @param {string} stage */
  const isComing = (stage) => coming.some(({ id }) => id === stage);
  if (coming.some(({ status }) => status === "ready") || SIDES.some((side) => isComing(shown.stateOf(side).id)))
    return null;
  if (shown.methodOfSelection()) return null;
  const lost = view.picks.filter((pick) => !shown.places(pick).length && !isComing(splitPlace(pick.value)[0]));
  const items = view.open.length ? [...documents.stages.values()].flatMap((stage) => treeOf(stage).items) : [];
  const groups = new Set(items.map(({ group }) => group?.key));
  const sides = SIDES.filter((side) => view[side] && view[side] !== shown.stateOf(side).id);
  const overlayLost = view.overlay && !overlays.includes(view.overlay);
  const untimed = /** @type {const} */ (["profile", "beside"]).filter(
    (key) => !["", BEST, NOTHING].includes(view[key]) && !documents.profiles.has(view[key]),
  );
  const isAwaited = [report, diff].some(({ loading, failure }) => loading || failure);
  if (isAwaited && (overlayLost || lost.some(({ kind }) => kind === "row"))) return null;
  return {
    names: [
      ...lost.map(({ kind, value }) => `the ${kind} ${value}`),
      ...view.open.filter((key) => !groups.has(key)).map((key) => `the module ${key}`),
      ...sides.map((side) => `the stage ${view[side]}`),
      ...(overlayLost && profileOf(view.overlay) !== (view.profile || null) ? [`the overlay ${view.overlay}`] : []),
      ...untimed.map((key) => `the profile ${view[key]}`),
    ],
    patch: {
      picks: view.picks.filter((pick) => !lost.includes(pick)),
      open: view.open.filter((key) => groups.has(key)),
      overlay: overlayLost ? "" : view.overlay,
      ...(overlayLost && profileOf(view.overlay) && { profile: view.profile || BEST }),
      ...Object.fromEntries(untimed.map((key) => [key, key === "profile" ? BEST : ""])),
      ...Object.fromEntries(sides.map((side) => [side, ""])),
    },
  };
}
