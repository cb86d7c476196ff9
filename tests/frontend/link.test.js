import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { decodeView, defaultView, encodeView } from "../../frontend/static/state/link.js";

const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(..."&=#%,:/+ a1") }));
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const offset = fc.integer({ min: -1e6, max: 1e6 });
const camera = fc.option(
  record({ anchor: text, dx: offset, dy: offset, zoom: fc.double({ min: 0.001, max: 3, noNaN: true }) }),
);
const views = record({
  left: text,
  right: text,
  picks: fc.array(record({ kind: fc.constantFrom("node", "module", "line", "row"), value: text })),
  depth: fc.option(fc.nat(999)),
  open: fc.array(text),
  closed: fc.array(text),
  leftCamera: camera,
  rightCamera: camera,
  search: text,
  overlay: text,
  tab: text,
  focus: fc.boolean(),
  allLinks: fc.boolean(),
  inStep: fc.boolean(),
  leftText: fc.boolean(),
  rightText: fc.boolean(),
  source: text,
  file: text,
  near: text,
  profile: text,
  beside: text,
  by: text,
  table: text,
  sort: fc.array(text),
  split: fc.array(text),
});
const throughUrl = (fragment) => new URL(`http://localhost/m/x#${fragment}`).hash;

test("a view survives its link", () => {
  const survives = (view) => assert.deepEqual(decodeView(throughUrl(encodeView(view))), { view, dropped: [] });
  fc.assert(fc.property(views, survives), { seed: 2, numRuns: 500 });
});

test("a link that was cut or garbled still gives a view that has a link", () => {
  const readable = (view, at, noise) => {
    const { view: kept } = decodeView(encodeView(view).slice(0, at) + noise);
    assert.deepEqual(decodeView(encodeView(kept)).dropped, []);
  };
  fc.assert(fc.property(views, fc.nat(400), text, readable), { seed: 3, numRuns: 500 });
});

test("links of version 1 keep their meaning", () => {
  const link =
    "#node=edge:submodule_0/add&line=a.py:4&overlay=changes&focus=1&depth=2&open=h.0&leftCamera=0.5,3,-4,add&v=1";
  assert.deepEqual(decodeView(link).view, {
    ...defaultView(),
    picks: [
      { kind: "node", value: "edge:submodule_0/add" },
      { kind: "line", value: "a.py:4" },
    ],
    overlay: "changes",
    focus: true,
    depth: 2,
    open: ["h.0"],
    leftCamera: { zoom: 0.5, dx: 3, dy: -4, anchor: "add" },
  });
});
