// Draws the part of a scene that lies in a rectangle, as SVG.

import { nodesIn } from "../graph/tree.js";
import { HEADING } from "../layout/arrange.js";
import { WIRE } from "../layout/layout.js";
import { svg } from "../ui/dom.js";
import { CHIP_HEIGHT, INSET, SMALL_LETTER, TITLE_LETTER, TOGGLE } from "./boxes.js";
import { SMALLEST_TEXT_ZOOM, screenRect, viewport } from "./camera.js";
import { COUNTERPART, itemsIn, MARKS, markOf, UPSTREAM } from "./scene.js";

/** @import { Chip } from "./boxes.js" */
/** @import { Shot } from "./camera.js" */
/** @import { Marks, Rect, Scene } from "./scene.js" */

const MOST_NAMED = 8;

/** @param {Scene} scene @param {Marks} marks @returns {number} how far down the selection reaches */
function lastMarkedTop({ layout: { shown, open, y } }, { strongest }) {
  let top = -Infinity;
  for (let item = 1; item < shown.length; item++) {
    if (strongest[item] >= COUNTERPART && shown[item] === item && !open[item]) top = Math.max(top, y[item]);
  }
  return top + 0.5;
}

/** Down, across and down, with round corners. Wires on their way out cross higher than those on their way in.
 * @param {number} x1 @param {number} y1 @param {number} x2 @param {number} y2 */
function step(x1, y1, x2, y2) {
  const y = y1 + (y2 - y1) * (x2 > x1 ? 0.3 : 0.7);
  const turn = Math.sign(x2 - x1) * Math.min(12, Math.abs(x2 - x1) / 2);
  return `M${x1} ${y1}Q${x1} ${y} ${x1 + turn} ${y}H${x2 - turn}Q${x2} ${y} ${x2} ${y2}`;
}

/** @param {Scene} scene @param {Marks} marks @param {Rect} rect */
function drawWires(scene, marks, { top, bottom }) {
  const { wires, open } = scene.layout;
  const limit = lastMarkedTop(scene, marks);
  const lines = ["", ""];
  const heads = ["", ""];
  for (let at = 0; at < wires.length; at += WIRE) {
    if (wires[at + 1] > bottom || wires[at + 3] < top) continue;
    const [x1, y1, x2, y2, source, target] = wires.subarray(at, at + WIRE);
    const leads = marks.strongest[source] >= UPSTREAM && (target < 0 || marks.strongest[target] >= UPSTREAM);
    const lit = Number(leads && y2 <= limit);
    const pointed = target >= 0 && !open[target];
    const end = pointed ? y2 - 4 : y2;
    lines[lit] += x1 === x2 ? `M${x1} ${Math.max(y1, top)}V${Math.min(end, bottom)}` : step(x1, y1, x2, end);
    if (pointed) heads[lit] += `M${x2} ${y2}l-3 -5h6z`;
  }
  return ["plain", "upstream"].flatMap((mark, lit) => [
    svg("path", { class: `wire ${mark}`, d: lines[lit] }),
    svg("path", { class: `arrow ${mark}`, d: heads[lit] }),
  ]);
}

/** @param {Chip} chip @param {Marks} marks */
function drawChip({ nodes, isState, text, x, y, width }, { traced, hits, painter }) {
  const ids = nodes.map(({ id }) => id);
  const mark = MARKS.findLast((it) => ids.some((id) => markOf(traced, id) === it));
  const tone = isState ? undefined : painter?.paint(nodes[0])?.tone;
  const classes = [
    "chip",
    mark,
    !isState && "helper",
    ids.some((id) => hits.has(id)) && "found",
    tone && `tone-${tone}`,
  ];
  return svg(
    "g",
    { class: classes.filter(Boolean).join(" "), "data-node": ids[0] },
    svg("title", {}, ids.slice(0, MOST_NAMED).join("\n")),
    svg("rect", { x, y, width, height: CHIP_HEIGHT, rx: 4 }),
    svg("text", { x: x + 4, y: y + 11.5 }, text),
  );
}

/** A node's overlay text or, for a closed group, a bar of the colours inside.
 * @param {Scene} scene @param {Marks} marks @param {number} index */
function drawPaint({ stage, tree, layout }, { painter }, index) {
  const { node, group } = tree.items[index];
  const [width, height] = [layout.width[index], layout.height[index]];
  /** @param {string} tone @param {string | undefined} text */
  const badge = (tone, text) => {
    if (!text) return null;
    const size = text.length * SMALL_LETTER + 8;
    const rect = svg("rect", { x: width - size - 4, y: -8, width: size, height: 14, rx: 7 });
    return svg("g", { class: `badge tone-${tone}` }, rect, svg("text", { x: width - size, y: 2.5 }, text));
  };
  if (!painter || layout.open[index]) return [];
  if (!group) {
    const paint = node && painter.paint(node);
    return paint
      ? [svg("rect", { class: `tint tone-${paint.tone}`, width, height, rx: 6 }), badge(paint.tone, paint.text)]
      : [];
  }
  const nodes = [...new Set(nodesIn(tree, index))].map((id) => stage.node(id));
  const tones = nodes.flatMap((inner) => (inner.op === "placeholder" ? [] : (painter.paint(inner)?.tone ?? [])));
  let x = INSET;
  const bar = [...new Set(tones)].sort().map((tone) => {
    const part = ((width - 2 * INSET) * tones.filter((other) => other === tone).length) / tones.length;
    x += part;
    return svg("rect", { class: `share tone-${tone}`, x: x - part, y: height - 8, width: part, height: 4 });
  });
  return [...bar, badge("neutral", painter.sum?.(nodes))];
}

/** @param {Scene} scene @param {Marks} marks @param {number} index */
function drawBox(scene, marks, index) {
  const { x, y, width: widths, height, open } = scene.layout;
  const { node, group } = scene.tree.items[index];
  const { title, note, detail, chips } = scene.boxes[index];
  const width = widths[index];
  const own = node && (open[index] || !group);
  const mark = own ? markOf(marks.traced, node.id) : open[index] ? "plain" : MARKS[marks.strongest[index]];
  const found = own ? marks.hits.has(node.id) : !open[index] && marks.found[index];
  const kind = open[index] ? "heading" : group ? "module" : `node ${node?.op}`;
  const isOdd = "odd" in (scene.tree.likeness.get(index) ?? {});
  const rx = node?.op === "placeholder" && !chips.length ? 16 : 6;
  const titleEnd = INSET + title.length * TITLE_LETTER;
  return svg(
    "g",
    {
      class: `box ${kind} ${mark}${found ? " found" : ""}${isOdd ? " unlike" : ""}`,
      transform: `translate(${x[index]} ${y[index]})`,
      "data-item": index,
      "data-node": node?.id,
      "data-module": group?.key,
    },
    svg("title", {}, node ? `${node.id}\n${node.target}` : group?.key),
    svg("rect", { class: "frame", width, height: open[index] ? HEADING : height[index], rx }),
    drawPaint(scene, marks, index),
    svg("text", { class: "title", x: INSET, y: 17 }, title),
    note && svg("text", { class: "note", x: titleEnd + 8, y: 17 }, note),
    !open[index] && svg("text", { class: "detail", x: INSET, y: 32 }, detail),
    chips.map((chip) => drawChip(chip, marks)),
    group &&
      svg(
        "g",
        { class: "toggle", "data-toggle": true, transform: `translate(${width - TOGGLE} 1)` },
        svg("rect", { x: 2, y: 3, width: TOGGLE - 5, height: TOGGLE - 6, rx: 5 }),
        svg("path", { d: open[index] ? "M7 12h9" : "M7 12h9M11.5 7.5v9" }),
      ),
  );
}

/** @param {Scene} scene @param {Marks} marks @param {Rect} rect @returns {SVGElement[]} */
export function drawScene(scene, marks, rect) {
  const { x, y, width, height, open } = scene.layout;
  const items = itemsIn(scene, rect);
  const frames = items
    .filter((index) => open[index])
    .map((index) => {
      // A group can be a million pixels tall.
      const top = Math.max(y[index], rect.top - 20);
      const bottom = Math.min(y[index] + height[index], rect.bottom + 20);
      const { depth, node } = scene.tree.items[index];
      const kind = `group ${depth % 2 ? "odd" : "even"}${node ? " body" : ""}`;
      return svg("rect", { class: kind, x: x[index], y: top, width: width[index], height: bottom - top, rx: 8 });
    });
  return [...frames, ...drawWires(scene, marks, rect), ...items.map((index) => drawBox(scene, marks, index))];
}

/** @param {Shot} shot @returns {Rect[]} the boxes and the titles of open groups that are in sight, in pixels */
export function letteredRects(shot) {
  const { scene, eye } = shot;
  if (eye.zoom < SMALLEST_TEXT_ZOOM) return [];
  return itemsIn(scene, viewport(shot)).map((item) => {
    const rect = screenRect(shot, item);
    if (!scene.layout.open[item]) return rect;
    const { title, note } = scene.boxes[item];
    const width = INSET + title.length * TITLE_LETTER + 8 + note.length * SMALL_LETTER;
    return { ...rect, right: rect.left + width * eye.zoom, bottom: rect.top + HEADING * eye.zoom };
  });
}
