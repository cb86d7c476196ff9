// Where a pane looks. These are functions from a shot to an eye or a place on screen; nothing here touches the DOM.
import { MOST_ROOM } from "../layout/layout.js";
import { ZOOM } from "../state/link.js";
import { itemsIn, rectOf, shownItem } from "./scene.js";

/** @import { Camera } from "../state/link.js" */
/** @import { Rect, Scene } from "./scene.js" */
/** The point of the scene at the middle of the viewport. @typedef {{ x: number, y: number, zoom: number }} Eye */
/** A scene, seen through a viewport of some size. @typedef {{ scene: Scene, width: number, height: number, eye: Eye }} Shot */

export const SMALLEST_TEXT_ZOOM = 0.3;
const LEGIBLE_ZOOM = 0.85;
const MINIMAP_WIDTH = 36;
const ROOM_STEP = 20;

/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** Far out, only the height keeps shrinking: a whole model at one scale would be a hairline.
 * @param {Shot} shot @param {number} [zoom] */
function zoomAcross({ scene, width, eye }, zoom = eye.zoom) {
  return Math.max(zoom, Math.min(SMALLEST_TEXT_ZOOM, (0.7 * width) / scene.layout.width[0]));
}

/** @param {Shot} shot @param {number} zoom */
const fitsAcross = ({ scene, width }, zoom) => scene.layout.width[0] * zoom <= width - MINIMAP_WIDTH;

/** @param {Shot} shot @param {number} [margin] in viewports @returns {Rect} the part of the scene that is in sight */
export function viewport(shot, margin = 0) {
  const { x, y, zoom } = shot.eye;
  const [dx, dy] = [shot.width / zoomAcross(shot), shot.height / zoom].map((size) => size * (0.5 + margin));
  return { left: x - dx, right: x + dx, top: y - dy, bottom: y + dy };
}

/** @param {Shot} shot @param {number} item @returns {Rect} where a box is, in the viewport's pixels */
export function screenRect(shot, item) {
  const { left, top, right, bottom } = rectOf(shot.scene.layout, item);
  const { x, y, zoom } = shot.eye;
  const across = zoomAcross(shot);
  const [dx, dy] = [shot.width / 2 - x * across, shot.height / 2 - y * zoom];
  return { left: left * across + dx, right: right * across + dx, top: top * zoom + dy, bottom: bottom * zoom + dy };
}

/** Whether the top of a box is in sight, from side to side. @param {Shot} shot @param {number} item */
export function sees(shot, item) {
  const { left, right, top, bottom } = screenRect(shot, item);
  return top >= 0 && Math.min(bottom, top + 60) <= shot.height && left >= 0 && right <= shot.width;
}

/** The box, other than an open group, that is nearest to the middle of the viewport; 0 if none is near.
 * @param {Shot} shot */
export function middleItem(shot) {
  const { scene, eye } = shot;
  const { x, y, width, height, open } = scene.layout;
  /** @param {number} item */
  const away = (item) => Math.abs(y[item] + height[item] / 2 - eye.y) + Math.abs(x[item] + width[item] / 2 - eye.x) / 4;
  const near = itemsIn(scene, { ...viewport(shot), left: -Infinity, right: Infinity }).filter((item) => !open[item]);
  return near.reduce((best, item) => (away(item) < away(best) ? item : best), near[0] ?? 0);
}

/** The box, other than an open group, at a pixel of the viewport. @param {Shot} shot @param {number} x @param {number} y */
export function itemAt(shot, x, y) {
  const { left, top } = viewport(shot);
  const [atX, atY, slack] = [left + x / zoomAcross(shot), top + y / shot.eye.zoom, 2 / shot.eye.zoom];
  const spot = { left: atX - 2, right: atX + 2, top: atY - slack, bottom: atY + slack };
  return itemsIn(shot.scene, spot).find((item) => !shot.scene.layout.open[item]);
}

/** The widest scene that a pane can show at a size that can be read. It goes in steps, so that most changes of width
 * need no new layout. @param {number} width */
export const roomIn = (width) =>
  Math.min(MOST_ROOM, ROOM_STEP * Math.floor((width - MINIMAP_WIDTH) / LEGIBLE_ZOOM / ROOM_STEP));

/** @param {Shot} shot @returns {Eye} the whole scene */
export function fitted({ scene: { layout }, width, height }) {
  const zoom = clamp(Math.min((width - 48) / layout.width[0], (height - 24) / layout.height[0]), ZOOM.least, 1);
  return { x: layout.width[0] / 2, y: layout.height[0] / 2, zoom };
}

/** @param {Shot} shot @returns {Eye} the top of the graph, at a size that can be read */
export function firstLook({ scene: { layout }, width, height }) {
  const zoom = clamp((width - MINIMAP_WIDTH) / layout.width[0], LEGIBLE_ZOOM, 1);
  const room = (width - MINIMAP_WIDTH) / zoom;
  const x = layout.width[0] <= room ? layout.width[0] / 2 : Math.max(room / 2, layout.spine[0]);
  return { x: x + MINIMAP_WIDTH / 2 / zoom, y: height / 2 / zoom - 4, zoom };
}

/** @param {Shot} shot @param {number} dx @param {number} dy in pixels @returns {Eye} */
export function panned(shot, dx, dy) {
  const { x, y, zoom } = shot.eye;
  return { x: x - dx / zoomAcross(shot), y: y - dy / zoom, zoom };
}

/** Zooms about a pixel of the viewport. @param {Shot} shot @param {number} factor @returns {Eye} */
export function zoomed(shot, factor, x = shot.width / 2, y = shot.height / 2) {
  const { eye } = shot;
  const zoom = clamp(eye.zoom * factor, Math.min(SMALLEST_TEXT_ZOOM, fitted(shot).zoom), ZOOM.most);
  const dx = (x - shot.width / 2) * (1 / zoomAcross(shot) - 1 / zoomAcross(shot, zoom));
  const dy = (y - shot.height / 2) * (1 / eye.zoom - 1 / zoom);
  return { x: eye.x + dx, y: eye.y + dy, zoom };
}

/** The user cannot lose the graph off screen. @param {Shot} shot @param {Eye} eye @returns {Eye} */
export function withinReach(shot, { x, y, zoom }) {
  const { width, height } = shot.scene.layout;
  const [slackX, slackY] = [(0.4 * shot.width) / zoomAcross(shot, zoom), (0.4 * shot.height) / zoom];
  return { x: clamp(x, -slackX, width[0] + slackX), y: clamp(y, -slackY, height[0] + slackY), zoom };
}

/** The boxes from where most of them lie within one screen. An op's constants can be made far ahead of its work.
 * @param {Shot} shot @param {number[]} items */
export function fromTheThickest({ scene: { layout }, height }, items) {
  const sorted = items.toSorted((a, b) => layout.y[a] - layout.y[b]);
  let [best, most, end] = [0, 0, 0];
  sorted.forEach((item, at) => {
    while (end < sorted.length && layout.y[sorted[end]] - layout.y[item] < height) end++;
    if (end - at > most) [best, most] = [at, end - at];
  });
  return sorted.slice(best);
}

/** Brings boxes into sight: all of them if they fit, else the first.
 * @param {Shot} shot @param {number[]} items @param {number} [screenY] where their middle should be @returns {Eye} */
export function framing(shot, items, screenY = shot.height / 2) {
  const { x, y, width, height } = shot.scene.layout;
  const seen = viewport(shot);
  const showsAll = seen.left <= 0 && seen.top <= 0 && seen.right >= width[0] && seen.bottom >= height[0];
  if (!items.length || (showsAll && shot.eye.zoom >= LEGIBLE_ZOOM)) return shot.eye;
  const zoom = shot.eye.zoom < 0.5 ? LEGIBLE_ZOOM : shot.eye.zoom;
  const [roomX, roomY] = [(shot.width - MINIMAP_WIDTH - 16) / zoom, (shot.height - 48) / zoom];
  const top = items.reduce((least, item) => Math.min(least, y[item]), Infinity);
  const near = items.filter((item) => y[item] === top || y[item] + height[item] - top <= roomY);
  const tall = Math.min(roomY, Math.max(...near.map((item) => y[item] + height[item])) - top);
  const slack = (roomY - tall) / 2;
  const offset = clamp((shot.height / 2 - screenY) / zoom, -slack, slack);
  const left = Math.min(...near.map((item) => x[item]));
  const right = Math.min(left + roomX, Math.max(...near.map((item) => x[item] + width[item])));
  const shift = MINIMAP_WIDTH / 2 / zoom;
  const middle = clamp(shot.eye.x, right - roomX / 2 + shift, left + roomX / 2 + shift);
  return { x: fitsAcross(shot, zoom) ? width[0] / 2 + shift : middle, y: top + tall / 2 + offset, zoom };
}

/** @param {Shot} shot @param {number} item */
function topInSight(shot, item) {
  const { top } = screenRect(shot, item);
  return top > -30 * shot.eye.zoom && top < shot.height;
}

/** Where the user is: the first of `wanted` whose box is in sight, or else the box in the middle, or 0 at the very top.
 * @param {Shot} shot @param {number[]} wanted items, which may lie in closed modules */
export function placeIn(shot, wanted) {
  const { shown } = shot.scene.layout;
  const found = wanted.find((item) => shown[item] > 0 && topInSight(shot, shown[item]));
  return found ?? (viewport(shot).top <= 0 ? 0 : middleItem(shot));
}

/** The eye for a new layout of the same stage, in which one item stays where it is on screen. If a module has closed
 * over it, the module takes its place, and the other way round.
 * @param {Shot} before @param {Scene} scene @param {number} kept @returns {Eye} */
export function afterFolding(before, scene, kept) {
  const after = { ...before, scene };
  const [old, now] = [before.scene.layout, scene.layout];
  const item = now.shown[kept];
  if (item <= 0) return firstLook(after);
  const from = old.shown[item] === item && topInSight(before, item) ? item : old.shown[kept];
  const { zoom } = before.eye;
  const dx = now.x[item] + now.spine[item] - old.x[from] - old.spine[from];
  const eye = {
    x: fitsAcross(after, zoom) ? firstLook(after).x : before.eye.x + dx,
    y: before.eye.y + now.y[item] - old.y[from],
    zoom,
  };
  if (from !== item) {
    // The module has no place of its own to keep, so no room is wasted above the graph, and one that fits shows whole.
    const atTop = before.height / 2 / zoom - 4;
    eye.y = now.height[0] * zoom <= before.height ? atTop : Math.max(eye.y, atTop);
  }
  const { left, right } = screenRect({ ...after, eye }, item);
  return right > 0 && left < before.width ? eye : { ...eye, x: now.x[item] + now.spine[item] };
}

/** From one pass to the next the graph is much the same, so the camera stays as far down as it was.
 * @param {Shot} before @param {Scene} scene @returns {Eye} */
export function afterScrubbing(before, scene) {
  const first = firstLook({ ...before, scene });
  const y = (before.eye.y * scene.layout.height[0]) / before.scene.layout.height[0];
  return viewport(before).top > 0 ? { ...first, y } : first;
}

/** @param {Shot} shot @param {string} [node] from which to measure, if not from the one in the middle
 * @returns {Camera} the eye as a link holds it */
export function bookmark(shot, node) {
  const { scene, eye } = shot;
  const middle = node ? 0 : middleItem(shot);
  const anchor = node || (middle && scene.tree.items.slice(middle).find((item) => item.node)?.node?.id) || "";
  const item = anchor ? shownItem(scene, anchor) : 0;
  const [dx, dy] = [eye.x - scene.layout.x[item], eye.y - scene.layout.y[item]].map(Math.round);
  return { anchor, dx, dy, zoom: Number(eye.zoom.toPrecision(4)) };
}

/** @param {Scene} scene @param {Camera} camera @returns {Eye | null} null if its anchor is not in this scene */
export function atBookmark(scene, { anchor, dx, dy, zoom }) {
  const item = anchor ? shownItem(scene, anchor) : 0;
  return item < 0 ? null : { x: scene.layout.x[item] + dx, y: scene.layout.y[item] + dy, zoom };
}
