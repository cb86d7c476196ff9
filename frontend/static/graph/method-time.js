// A profile narrowed to one method. Its own tables are those of all its methods together.
import { lineKey, methodLabel } from "./format.js";
import { keepEach } from "./memo.js";

/** @import { Profile, SourceLine } from "../../schema" */
/** The least and the most over all runs are known only for the whole profile's rows.
 * @typedef {{ ms: number, min_ms?: number, max_ms?: number }} Timed */
/**
 * @typedef {object} Times
 * @property {number} total_ms
 * @property {(SourceLine & Timed)[]} lines
 * @property {({ name: string } & Timed)[]} unplaced
 * @property {({ name: string } & Timed)[]} modules
 * @property {({ name: string } & Timed)[]} ops
 * @property {Profile["methods"]} methods
 */

// As in fromnode_graphs/timing/method.py.
const BETWEEN = "Between instructions";

/** @template {{ ms: number }} Row @param {Row[]} rows @param {(row: Row) => string} keyOf @returns {Row[]} slowest first */
function summed(rows, keyOf) {
  const sums = [...Map.groupBy(rows, keyOf).values()].map((alike) => ({
    ...alike[0],
    ms: alike.reduce((sum, { ms }) => sum + ms, 0),
  }));
  return sums.sort((a, b) => b.ms - a.ms);
}

/** @param {{ ms: number }} whole @param {{ ms: number }[]} parts */
const restOf = (whole, parts) => parts.reduce((left, { ms }) => Math.max(0, left - ms), whole.ms);

/** The whole profile, if it has no other method or did not run this one.
 * @type {(profile: Profile, name: string | undefined) => Times} */
export const timesIn = keepEach((profile, name) => {
  const method = profile.methods.find((one) => methodLabel(one) === name);
  if (!method || profile.methods.length === 1) return profile;
  const pieces = method.instructions.flatMap((call) => [{ ...call, ms: restOf(call, call.inside) }, ...call.inside]);
  /** @param {"unplaced" | "module" | "group"} field */
  const by = (field) => pieces.flatMap(({ [field]: key, ms }) => (key === undefined ? [] : { name: key, ms }));
  /** @param {{ name: string, ms: number }[]} rows */
  const table = (rows) => summed(rows, (row) => row.name);
  return {
    total_ms: method.ms,
    lines: summed(
      pieces.flatMap(({ line, ms }) => (line ? { ...line, ms } : [])),
      lineKey,
    ),
    unplaced: table([{ name: BETWEEN, ms: restOf(method, method.instructions) }, ...by("unplaced")]),
    modules: table(by("module")),
    ops: table(by("group")),
    methods: [method],
  };
});
