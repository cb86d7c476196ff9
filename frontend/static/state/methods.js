// Which stages belong to which method, and the two that a method opens with.
import { methodLabel } from "../graph/format.js";

/** @import { Model, StageState } from "../../schema" */

/** @param {StageState[]} stages @returns {string[]} */
export const methodsOf = (stages) => [...new Set(stages.flatMap((stage) => methodLabel(stage) || []))];

/** Whether it is of the new build of a pair, and its parent is the old build's stage. @param {StageState} stage */
export const isMatched = ({ holds }) => Boolean(holds?.includes("matches"));

/** A stage and its ancestors, nearest first. @param {StageState[]} stages @param {StageState} stage */
function lineOf(stages, stage) {
  const line = [stage];
  for (const at of line)
    line.push(...stages.filter((it) => it.id === at.parent && !isMatched(at) && !line.includes(it)));
  return line;
}

/** A stage that names no method belongs to each that descends from it, or else to its ancestor's, or else to all.
 * @param {StageState[]} stages @returns {Map<string, string[]>} the methods of each stage */
export function ownersOf(stages) {
  const lines = stages.map((stage) => lineOf(stages, stage));
  const owners = stages.map((stage, index) => {
    const later = lines.filter((line) => line.includes(stage)).map(([last]) => last);
    const found = [[stage], later, lines[index], stages].map(methodsOf).find(({ length }) => length);
    return /** @type {const} */ ([stage.id, found ?? []]);
  });
  return new Map(owners);
}

/** The second stage or, of a recording, the end of its first run of passes. @param {StageState[]} stages */
function endOfFirstLowering(stages) {
  /** @param {number} index */
  const continues = (index) => stages[index]?.holds?.includes("steps") && stages[index].parent === stages[index - 1].id;
  let index = 1;
  while (continues(index) && continues(index + 1)) index++;
  return stages[index] ?? stages[0];
}

/** @param {StageState[]} stages */
export const failedAmong = (stages) => stages.find(({ holds }) => holds?.includes("failure"));

/** A stage that somebody asks for later never changes these, since a link may rely on them.
 * @param {StageState[]} stages those of one method @param {Model["further"]} further */
export function firstPanes(stages, further) {
  const given = stages.filter(({ id, recipe }) => !recipe || further?.includes(id));
  const last = failedAmong(given) ?? given.find(({ holds }) => holds?.includes("instructions"));
  if (!last) return { left: stages[0], right: endOfFirstLowering(stages) };
  return { left: lineOf(stages, last).at(-1) ?? last, right: last };
}
