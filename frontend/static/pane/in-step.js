// Keeps two panes at the same place in the model, by way of the links between them.
/** @import { Layout } from "../layout/layout.js" */

/** The longest run of linked boxes that goes downward in both panes, as pairs of heights.
 * @param {Layout} left @param {Layout} right @param {[number, number][]} pairs @returns {number[][]} */
export function ladder(left, right, pairs) {
  const rungs = pairs.map(([a, b]) => [left.y[a], right.y[b]]).sort((a, b) => a[0] - b[0] || b[1] - a[1]);
  /** @type {number[]} The rung that ends the best run of each length. */
  const ends = [];
  const previous = rungs.map((rung, index) => {
    const length = firstAtLeast(ends.length, (at) => rungs[ends[at]][1], rung[1]);
    ends[length] = index;
    return ends[length - 1] ?? -1;
  });
  const run = [];
  for (let at = ends.at(-1) ?? -1; at >= 0; at = previous[at]) run.push(rungs[at]);
  return run.reverse();
}

/** @param {number} count @param {(index: number) => number} valueAt @param {number} wanted */
function firstAtLeast(count, valueAt, wanted) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {number[][]} rungs @param {0 | 1} from @param {number} y @returns {number} the matching height on the other side */
export function matchingHeight(rungs, from, y) {
  const next = firstAtLeast(rungs.length, (at) => rungs[at][from], y);
  const [above, below] = [rungs[next - 1], rungs[next]];
  const nearest = above ?? below ?? [0, 0];
  const slope = above && below ? (below[1 - from] - above[1 - from]) / (below[from] - above[from]) : 1;
  return nearest[1 - from] + (y - nearest[from]) * slope;
}
