import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { HEADING, HEADING_END } from "../../frontend/static/layout/arrange.js";
import { layOut, WIRE } from "../../frontend/static/layout/layout.js";

const SLACK = 1e-6;
const step = fc.record({
  move: fc.constantFrom("box", "box", "box", "box", "open", "closed", "leave"),
  width: fc.integer({ min: 40, max: 300 }),
  height: fc.integer({ min: 20, max: 90 }),
  hidden: fc.integer({ min: 0, max: 15 }).map((value) => value === 15),
  inputs: fc.array(fc.oneof(fc.nat(2), fc.nat(200)), { max: 4 }),
});

/** A random tree of boxes, each fed by earlier ones. */
const inputs = fc.tuple(fc.array(step, { maxLength: 150, size: "max" }), fc.boolean()).map(([steps, flat]) => {
  const items = [{ parent: -1, open: 1, hidden: 0, width: 0, height: 0 }];
  const [boxes, edges] = [[], []];
  let group = 0;
  for (const { move, width, height, hidden, inputs: reaches } of steps) {
    if (move === "leave") group = Math.max(0, items[group].parent);
    const isBox = flat || move === "box" || move === "leave";
    const index = items.push({ parent: group, open: +(!isBox && move === "open"), hidden: +hidden, width, height }) - 1;
    if (!isBox) group = index;
    for (const reach of isBox && boxes.length ? reaches : []) edges.push(boxes.at(-1 - (reach % boxes.length)), index);
    if (isBox) boxes.push(index);
  }
  const column = (kind, key) => kind.from(items.map((item) => item[key]));
  return {
    parent: column(Int32Array, "parent"),
    open: column(Uint8Array, "open"),
    hidden: column(Uint8Array, "hidden"),
    width: column(Float64Array, "width"),
    height: column(Float64Array, "height"),
    edges: Int32Array.from(edges),
  };
});

function property(claim, check) {
  const holds = (input) => {
    const layout = layOut(input);
    const shown = [...layout.shown.keys()].filter((item) => item && layout.shown[item] === item);
    check(input, layout, shown);
  };
  test(claim, () => fc.assert(fc.property(inputs, holds), { seed: 1, numRuns: 150 }));
}

const rect = ({ x, y, width, height }, item) => [x[item], y[item], x[item] + width[item], y[item] + height[item]];
const overlap = (a, b) => a[0] < b[2] - SLACK && b[0] < a[2] - SLACK && a[1] < b[3] - SLACK && b[1] < a[3] - SLACK;
const pieces = ({ wires }) =>
  Array.from({ length: wires.length / WIRE }, (_, at) => wires.slice(at * WIRE, (at + 1) * WIRE));
const drawnEdges = ({ edges }, { shown }) =>
  Array.from({ length: edges.length / 2 }, (_, at) => [shown[edges[2 * at]], shown[edges[2 * at + 1]]]).filter(
    ([from, to]) => from > 0 && to > 0 && from !== to,
  );

property("siblings do not overlap", ({ parent }, layout, shown) => {
  for (const a of shown) {
    for (const b of shown.filter((other) => other > a && parent[other] === parent[a])) {
      assert.ok(!overlap(rect(layout, a), rect(layout, b)));
    }
  }
});

property("children lie inside their module", ({ parent }, layout, shown) => {
  for (const item of shown) {
    const [inner, outer] = [rect(layout, item), rect(layout, parent[item])];
    assert.ok(inner[0] >= outer[0] && inner[1] >= outer[1] && inner[2] <= outer[2] && inner[3] <= outer[3]);
  }
});

property("edges run forward", (input, layout) => {
  for (const [from, to] of drawnEdges(input, layout)) assert.ok(rect(layout, from)[3] < layout.y[to]);
  for (const [, y1, , y2] of pieces(layout)) assert.ok(y2 > y1);
});

property("wires go around every box", (_, layout, shown) => {
  const boxes = shown.filter((item) => !layout.open[item]).map((item) => rect(layout, item));
  for (const [x1, y1, x2, y2] of pieces(layout)) {
    assert.ok(!boxes.some((box) => overlap(box, [Math.min(x1, x2), y1, Math.max(x1, x2), y2])));
  }
});

property("no wire crosses a title", ({ width }, layout, shown) => {
  const { x, y, open } = layout;
  const titles = shown
    .filter((item) => open[item])
    .map((at) => [x[at], y[at], x[at] + width[at] - HEADING_END, y[at] + HEADING]);
  for (const [x1, y1, x2, y2] of pieces(layout)) {
    assert.ok(!titles.some((title) => overlap(title, [Math.min(x1, x2), y1, Math.max(x1, x2), y2])));
  }
});

function threeBranches(room) {
  const edges = [1, 2, 2, 3, 1, 4, 4, 5, 1, 6, 6, 7, 3, 8, 5, 8, 7, 8];
  const sizes = (size) => new Float64Array(9).fill(size, 1);
  return layOut({
    parent: new Int32Array(9).fill(-1, 0, 1),
    open: new Uint8Array(9).fill(1, 0, 1),
    hidden: new Uint8Array(9),
    width: sizes(150),
    height: sizes(40),
    edges: Int32Array.from(edges),
    room,
  });
}

test("branches go below each other where there is no room beside", () => {
  for (const room of [240, 380, 500]) assert.ok(threeBranches(room).width[0] <= room);
});

test("three branches between one source and one join are three columns", () => {
  const { x, y } = threeBranches(500);
  assert.deepEqual([y[4], y[6], y[5], y[7], x[3], x[5], x[7]], [y[2], y[2], y[3], y[3], x[2], x[4], x[6]]);
  assert.ok(x[2] < x[4] && x[4] < x[6] && x[4] === x[1] && x[4] === x[8]);
});

property("each edge is one unbroken wire from its source to its user", (input, layout) => {
  const all = pieces(layout);
  for (const [from, to] of drawnEdges(input, layout)) {
    const own = all.filter((piece) => piece[4] === from);
    let piece = own.find((candidate) => candidate[5] === to);
    const leadsTo = ([x, y]) => own.find((other) => Math.abs(other[2] - x) < SLACK && Math.abs(other[3] - y) < SLACK);
    while (leadsTo(piece)) piece = leadsTo(piece);
    assert.ok(Math.abs(piece[1] - rect(layout, from)[3]) < SLACK);
  }
});

property("the same input gives the same layout", (input, layout) => assert.deepEqual(layOut(input), layout));
