import assert from "node:assert/strict";
import { test } from "node:test";
import { parseQuery, search } from "../../frontend/static/graph/search.js";
import { COND, opened } from "./frozen.js";

const { ancestry, earlier: exported, later: edge } = await opened(COND);
const PROJECTION = ["aten_permute_copy_default", "aten_addmm_default"];

for (const [query, stage, wanted] of [
  ["SIGMOID", edge, ["submodule_0/aten_sigmoid_default"]],
  ["op:addmm", edge, ["aten_addmm_default"]],
  ["name:addmm", edge, ["aten_addmm_default", "submodule_0/addmm", "submodule_1/addmm"]],
  ["module:Linear op:aten", edge, PROJECTION],
  ["make_examples.py:70 aten", edge, PROJECTION],
  ["make_examples.py:7", edge, []],
  ["make_examples op:addmm", edge, ["aten_addmm_default"]],
  ["aten::addmm", edge, ["aten_addmm_default"]],
  ["torch.ops.aten.addmm.default", edge, ["aten_addmm_default"]],
  ["%sum_1", exported, ["sum_1"]],
  ["module:proj", exported, ["linear", "p_proj_weight", "p_proj_bias"]],
  ["dtype:bool", edge, ["aten_gt_scalar"]],
  ["name:/^(gt|sum_\\d)$/", exported, ["sum_1", "gt"]],
  ["handle:1", exported, ["linear"]],
  ["handle:1", edge, PROJECTION],
  ["  ", edge, []],
]) {
  test(`“${query}” in ${stage.id}`, () => assert.deepEqual([...search(ancestry, stage, query, null)], wanted));
}

test("a shape is found however it is written", () => {
  const shape = edge.graph.values[edge.node("x").values[0]].shape;
  for (const written of [`[${shape.join(", ")}]`, shape.join("x")]) {
    const found = search(ancestry, edge, `shape:${written}`, null);
    assert.ok(found.has("x") && !found.has("aten_gt_scalar"), written);
  }
});

test("a malformed pattern is told apart from one that finds nothing", () => {
  assert.equal(parseQuery("/(/"), null);
  assert.equal(parseQuery("/nothing/").length, 1);
});
