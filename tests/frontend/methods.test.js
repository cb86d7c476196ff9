import assert from "node:assert/strict";
import { test } from "node:test";
import { valueText } from "../../frontend/static/graph/format.js";
import { firstPanes, ownersOf } from "../../frontend/static/state/methods.js";

const ids = ({ left, right }) => [left.id, right.id];

test("a stage with no method belongs to those that descend from it, or else to its ancestor's", () => {
  const owners = ownersOf([
    { id: "shared" },
    { id: "a", parent: "shared", method: "decode" },
    { id: "b", parent: "shared", method: "prefill" },
    { id: "later", parent: "b" },
    { id: "own" },
    { id: "c", parent: "own", method: "reset" },
  ]);
  assert.deepEqual(
    ["shared", "later", "own"].map((id) => owners.get(id)),
    [["decode", "prefill"], ["prefill"], ["reset"]],
  );
});

test("instructions that somebody asked for later do not change what a link shows", () => {
  const stages = [
    { id: "first" },
    { id: "second", parent: "first", recipe: "second" },
    { id: "third", parent: "first", recipe: "third", holds: ["instructions"] },
  ];
  assert.deepEqual(ids(firstPanes(stages)), ["first", "second"]);
  assert.deepEqual(ids(firstPanes(stages, ["third"])), ["first", "third"]);
});

test("a value says that its shape is a bound, and gives its dim order", () => {
  const value = { dtype: "float32", shape: ["1", "3", "8", "8"], bounded: true, dim_order: [0, 2, 3, 1] };
  assert.equal(valueText(value), "f32≤[1, 3, 8, 8] order 0,2,3,1");
});
