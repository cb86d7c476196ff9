// The source lines that the stack traces name, with how many nodes each one made.
import { shortFile } from "./files.js";
import { lineKey, spanKey } from "./format.js";
import { keepLast } from "./memo.js";
import { isOp } from "./targets.js";

/** @import { Frame } from "../../schema" */
/** @import { Stage } from "./stage.js" */
/** `counts` and `ops` have an entry for each stage. A line that `onlyCalls` has all its nodes from other lines.
 * @typedef {{ key: string, frame: Frame, spans: Map<string, Frame>, counts: number[], ops: number[], onlyCalls: boolean }} Line */

/** @param {Stage[]} stages @returns {Map<string, Line[]>} the author's files first */
function linesByFile(stages) {
  /** @type {Map<string, Line>} */
  const lines = new Map();
  const keyOf = new Map(stages.flatMap(({ graph }) => graph.frames.map((frame) => [frame, lineKey(frame)])));
  const used = new Set();
  const zeros = () => stages.map(() => 0);
  stages.forEach((stage, side) => {
    for (const [place, users] of Map.groupBy(stage.nodes, (node) => stage.place(node))) {
      const ops = users.filter(isOp).length;
      const own = place.lines.map(lineKey);
      for (const frame of place.frames) used.add(frame);
      for (const [key, frame] of new Map(place.frames.map((one) => [keyOf.get(one) ?? lineKey(one), one]))) {
        const line = lines.get(key) ?? { key, frame, spans: new Map(), counts: zeros(), ops: zeros(), onlyCalls: true };
        line.onlyCalls &&= !own.includes(key);
        line.counts[side] += users.length;
        line.ops[side] += ops;
        lines.set(key, line);
      }
    }
  });
  for (const [frame, key] of keyOf)
    if (frame.column !== undefined && used.has(frame)) lines.get(key)?.spans.set(spanKey(frame), frame);
  const ordered = [...lines.values()].sort((a, b) => Number(a.frame.internal) - Number(b.frame.internal));
  const files = Map.groupBy(ordered, ({ frame }) => shortFile(frame.file));
  for (const held of files.values()) held.sort((a, b) => a.frame.line - b.frame.line);
  return files;
}

/** @type {(first?: Stage, second?: Stage) => Map<string, Line[]>} */
export const sourceIndex = keepLast((first, second) => linesByFile([first ?? [], second ?? []].flat()));
