// Which profiles a view shows: one whose time is everywhere, and one that stands beside it under Cost.
import { methodLabel } from "../graph/format.js";

/** @import { Profile } from "../../schema" */
/** @import { View } from "./link.js" */
/** @typedef {[id: string, Profile]} Held */
/** @typedef {Pick<Profile, "total_ms" | "lines" | "unplaced" | "modules" | "ops" | "methods">} Times */

const OVERLAY = "profile:";
/** As `beside`, it leaves the chosen profile alone. */
export const NOTHING = "none";
/** As `profile`, it leaves the choice to whatever the model has when the link is opened. */
export const BEST = "auto";

/** @param {string} id */
export const overlayOf = (id) => OVERLAY + id;

/** @param {string} overlay @returns {string} the id of its profile, or "" if it shows something else */
export const profileOf = (overlay) => (overlay.startsWith(OVERLAY) ? overlay.slice(OVERLAY.length) : "");

/** @param {Profile} profile @param {string | undefined} method */
export const hasRun = ({ methods }, method) => method === undefined || methods.some((it) => methodLabel(it) === method);

/** Those of one method. The whole profile, if it has no other or did not run this one.
 * @param {Profile} profile @param {string | undefined} name @returns {Times} */
export function timesIn(profile, name) {
  const method = profile.methods.find((one) => methodLabel(one) === name);
  return method?.times ? { ...method.times, total_ms: method.ms, methods: [method] } : profile;
}

/** @param {Held} first @param {Held} second */
const byTitle = ([firstId, a], [secondId, b]) => a.title.localeCompare(b.title) || firstId.localeCompare(secondId);

/** @param {Held} first @param {Held} second */
const deviceFirst = (first, second) =>
  Number(Boolean(first[1].host)) - Number(Boolean(second[1].host)) || byTitle(first, second);

/** Those that ran a method, a device's before the host's.
 * @param {Map<string, Profile>} profiles @param {string | undefined} method @returns {Held[]} */
export const profilesFor = (profiles, method) => [...profiles].filter(([, it]) => hasRun(it, method)).sort(deviceFirst);

/** A Time overlay is always that of the first. What the view names counts only for the methods that it ran.
 * @param {Map<string, Profile>} profiles @param {string | undefined} method
 * @param {View} view @returns {Held[]} none, one or two */
export function chosenProfiles(profiles, method, { overlay, profile, beside, leftCamera, rightCamera }) {
  const fitting = profilesFor(profiles, method);
  // The page writes `profile` whenever it writes a camera. A link from before that key went by title.
  if (!profile && (leftCamera || rightCamera)) fitting.sort(byTitle);
  const painted = [...profiles].find(([id]) => id === profileOf(overlay));
  const first = painted ?? fitting.find(([id]) => id === profile) ?? fitting[0];
  if (!first) return [];
  const others = beside === NOTHING ? [] : fitting.filter(([id]) => id !== first[0]);
  return others.length ? [first, others.find(([id]) => id === beside) ?? others[0]] : [first];
}
