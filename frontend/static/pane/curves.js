// The provenance edges: curves across the gutter, which follow both cameras.

import { svg } from "../ui/dom.js";
import { screenRect } from "./camera.js";
import { shownItem } from "./scene.js";

/** @import { Pane } from "./pane.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Shot } from "./camera.js" */
/** @typedef {"all" | "preview" | "traced"} Kind */
/** A pane as it was painted, and its corner among both.
 * @typedef {{ shot: Shot, side: Pane["side"], corner: { x: number, y: number } }} Placed */

const RIM = 7;
const MOST_CURVES = 400;

/** @param {Scene} left @param {Scene} right @param {[string, string][]} pairs
 * @returns {[number, number][]} the same pairs between the boxes that show them, each once */
export function boxPairs(left, right, pairs) {
  /** @type {Map<number, [number, number]>} */
  const unique = new Map();
  for (const [a, b] of pairs) {
    const [from, to] = [shownItem(left, a), shownItem(right, b)];
    if (from > 0 && to > 0) unique.set(from * right.tree.items.length + to, [from, to]);
  }
  return [...unique.values()];
}

/** Where a curve meets a box or, if that is out of sight, the pane's rim with an arrow toward it.
 * @param {Placed} pane @param {number} item */
function end({ shot, side, corner }, item) {
  const rect = screenRect(shot, item);
  const wantedX = side === "left" ? rect.right : rect.left;
  const wantedY = rect.top + Math.min((rect.bottom - rect.top) / 2, 20 * shot.eye.zoom);
  const y = Math.max(RIM, Math.min(shot.height - RIM, wantedY));
  // A curve to something above or below keeps near the gutter, rather than crossing the boxes that are in sight.
  const nearGutter = side === "left" ? shot.width - 56 : 24;
  const x = y === wantedY ? Math.max(RIM, Math.min(shot.width - RIM, wantedX)) : nearGutter;
  const beside = rect.right < 0 ? -1 : rect.left > shot.width ? 1 : 0;
  const [dx, dy] = y === wantedY ? [beside, 0] : [0, Math.sign(wantedY - y)];
  return { x: corner.x + x, y: corner.y + y, dx, dy, seen: !dx && !dy };
}

/** @param {ReturnType<typeof end>} point */
function tip({ x, y, dx, dy, seen }) {
  if (seen) return `M${x - 3} ${y}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`;
  return `M${x + 6 * dx} ${y + 6 * dy}L${x - 3 * dx + 5 * dy} ${y - 3 * dy + 5 * dx}L${x - 3 * dx - 5 * dy} ${y - 3 * dy - 5 * dx}z`;
}

export class Curves {
  element = svg("svg", { class: "curves", "aria-hidden": "true" });
  /** @type {Record<Kind, [number, number][]>} */
  pairs = { all: [], preview: [], traced: [] };

  /** @param {Pane} left @param {Pane} right */
  draw(left, right) {
    const panes = [left, right].flatMap(({ canvas: { paintedShot: shot }, side, element, area }) =>
      shot ? { shot, side, corner: { x: element.offsetLeft, y: area.offsetTop } } : [],
    );
    if (panes.length < 2) return this.element.replaceChildren();
    const paths = Object.entries(this.pairs).flatMap(([kind, pairs]) => {
      const lines = new Set();
      const tips = new Set();
      for (const pair of pairs) {
        const [a, b] = pair.map((item, side) => end(panes[side], item));
        if (!a.seen && !b.seen && pairs.length > 8) continue;
        const middle = (a.x + b.x) / 2;
        const pull = (/** @type {typeof a} */ point) =>
          point.dy ? `${point.x} ${point.y - 40 * point.dy}` : `${middle} ${point.y}`;
        lines.add(`M${a.x} ${a.y}C${pull(a)} ${pull(b)} ${b.x} ${b.y}`);
        tips.add(tip(a)).add(tip(b));
        if (lines.size >= MOST_CURVES) break;
      }
      if (!lines.size) return [];
      const curves = [...lines].map((d) => svg("path", { class: `curve ${kind}`, d }));
      return [...curves, svg("path", { class: `tip ${kind}`, d: [...tips].join("") })];
    });
    const outlines = this.pairs.preview.slice(0, MOST_CURVES).flatMap((pair) =>
      pair.flatMap((item, side) => {
        const { shot, corner } = panes[side];
        const { left: x, top, right: end, bottom } = screenRect(shot, item);
        if (top < 0 || x < 0 || end > shot.width || bottom > shot.height) return [];
        const place = { x: corner.x + x - 2, y: corner.y + top - 2 };
        return svg("rect", { class: "outline", ...place, width: end - x + 4, height: bottom - top + 4, rx: 8 });
      }),
    );
    this.element.replaceChildren(...outlines, ...paths);
  }
}
