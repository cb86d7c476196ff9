// The provenance edges: curves across the gutter, which follow both cameras.

import { svg } from "../ui/dom.js";

/** @import { Rect } from "./scene.js" */
/** @typedef {"all" | "preview" | "traced"} Kind */
/**
 * What a pane shows, as the curves see it: boxes or lines, which are its items.
 * @typedef {object} Face
 * @property {number} width
 * @property {number} height
 * @property {number} zoom
 * @property {(id: string) => number} itemOf The item that shows something; below 1 if none does.
 * @property {(item: number) => Rect} rect Where it was painted, in the viewport's pixels.
 * @property {() => Rect[]} [lettered] What curves must pass behind, to leave it legible.
 */
/** @typedef {{ face: Face | null, element: HTMLElement, area: HTMLElement }} Faced */
/** A pane as it was painted, and its corner among all.
 * @typedef {{ face: Face, isLeft: boolean, corner: { x: number, y: number } }} Placed */

const CLIP = "beside-boxes";
const RIM = 7;
const MOST_ELEMENTS = 400;
const FAR = 20_000;

/** @param {Face} left @param {Face} right @param {[string, string][]} pairs
 * @returns {[number, number][]} the same pairs between the boxes that show them, each once */
export function boxPairs(left, right, pairs) {
  /** @type {Map<string, [number, number]>} */
  const unique = new Map();
  for (const [a, b] of pairs) {
    const [from, to] = [left.itemOf(a), right.itemOf(b)];
    if (from > 0 && to > 0) unique.set(`${from} ${to}`, [from, to]);
  }
  return [...unique.values()];
}

/** Where a curve meets a box or, if that is out of sight, the pane's rim with an arrow toward it.
 * @param {Placed} pane @param {number} item */
function end({ face, isLeft, corner }, item) {
  const rect = face.rect(item);
  const wantedX = isLeft ? rect.right : rect.left;
  const wantedY = rect.top + Math.min((rect.bottom - rect.top) / 2, 20 * face.zoom);
  const y = Math.max(RIM, Math.min(face.height - RIM, wantedY));
  // A curve to something above or below keeps near the gutter, rather than crossing the boxes that are in sight.
  const nearGutter = isLeft ? face.width - 56 : 24;
  const isCut = wantedX < 0 || wantedX > face.width;
  const edgeX = isCut ? Math.max(RIM, Math.min(face.width - RIM, wantedX)) : wantedX;
  const x = y === wantedY ? edgeX : nearGutter;
  const beside = rect.right < 0 ? -1 : rect.left > face.width ? 1 : 0;
  const [dx, dy] = y === wantedY ? [beside, 0] : [0, Math.sign(wantedY - y)];
  // On whole pixels, thousands of links in a far view are a few hundred curves.
  return { x: Math.round(corner.x + x), y: Math.round(corner.y + y), dx, dy, seen: !dx && !dy };
}

/** @param {ReturnType<typeof end>} point */
function tip({ x, y, dx, dy, seen }) {
  if (seen) return `M${x - 3} ${y}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`;
  return `M${x + 6 * dx} ${y + 6 * dy}L${x - 3 * dx + 5 * dy} ${y - 3 * dy + 5 * dx}L${x - 3 * dx - 5 * dy} ${y - 3 * dy - 5 * dx}z`;
}

/** @param {Placed} pane @returns {string} its lettered boxes, as a path */
function holesIn({ face, corner }) {
  const holes = (face.lettered?.() ?? []).map(({ left, top, right, bottom }) => {
    const [x1, x2] = [left, right].map((x) => Math.round(corner.x + Math.max(0, Math.min(face.width, x))));
    const [y1, y2] = [top, bottom].map((y) => Math.round(corner.y + Math.max(0, Math.min(face.height, y))));
    return `M${x1} ${y1}H${x2}V${y2}H${x1}z`;
  });
  return holes.join("");
}

export class Curves {
  element = svg("svg", { class: "curves", "aria-hidden": "true" });
  /** @type {Record<Kind, [number, number][]>} */
  pairs = { all: [], preview: [], traced: [] };
  /** Set for a selection that spans layers: while some of its links are in sight, the others get no arrows. */
  sparse = false;

  /** @param {Faced} left @param {Faced} right */
  draw(left, right) {
    const panes = [left, right].flatMap(({ face, element, area }, index) =>
      face ? { face, isLeft: !index, corner: { x: element.offsetLeft, y: area.offsetTop } } : [],
    );
    if (panes.length < 2) return this.element.replaceChildren();
    const paths = Object.entries(this.pairs).flatMap(([kind, pairs]) => {
      const lines = new Set();
      const tips = new Set();
      const ends = pairs.map((pair) => pair.map((item, side) => end(panes[side], item)));
      const whole = this.sparse && kind === "traced" ? ends.filter(([a, b]) => a.seen && b.seen) : [];
      for (const [a, b] of whole.length ? whole : ends) {
        if (!a.seen && !b.seen && pairs.length > 8) continue;
        const middle = (a.x + b.x) / 2;
        const pull = (/** @type {typeof a} */ point) =>
          point.dy ? `${point.x} ${point.y - 40 * point.dy}` : `${middle} ${point.y}`;
        lines.add(`M${a.x} ${a.y}C${pull(a)} ${pull(b)} ${b.x} ${b.y}`);
        tips.add(tip(a)).add(tip(b));
      }
      if (!lines.size) return [];
      const all = [...lines];
      const shapes = all.length > MOST_ELEMENTS ? [all.join("")] : all;
      const curves = shapes.map((d) => svg("path", { class: `curve ${kind}`, d }));
      // Across a box only a trace is left, so that the curve does not seem to begin there.
      const faint = kind === "traced" ? svg("path", { class: "behind", d: all.join("") }) : [];
      const clear = svg("g", { "clip-path": `url(#${CLIP})` }, curves);
      return [faint, clear, svg("path", { class: `tip ${kind}`, d: [...tips].join("") })].flat();
    });
    const outlines = this.pairs.preview.slice(0, MOST_ELEMENTS).flatMap((pair) =>
      pair.flatMap((item, side) => {
        const { face, corner } = panes[side];
        const { left: x, top, right: end, bottom } = face.rect(item);
        if (top < 0 || x < 0 || end > face.width || bottom > face.height) return [];
        const place = { x: corner.x + x - 2, y: corner.y + top - 2 };
        return svg("rect", { class: "outline", ...place, width: end - x + 4, height: bottom - top + 4, rx: 8 });
      }),
    );
    const holes = paths.length ? panes.map(holesIn).join("") : "";
    const around = svg("path", { "clip-rule": "evenodd", d: `M0 0H${FAR}V${FAR}H0z${holes}` });
    this.element.replaceChildren(svg("clipPath", { id: CLIP }, around), ...outlines, ...paths);
  }
}
