import assert from "node:assert/strict";
import { test } from "node:test";
import { firstOpen, groupsAround, nodesIn, treeOf } from "../../frontend/static/graph/tree.js";
import { COND, opened, RECORDING } from "./frozen.js";

const { earlier: exported, later: edge } = await opened(COND);
const keysAround = (stage, id) => {
  const tree = treeOf(stage);
  return groupsAround(tree, tree.itemOf.get(id)).map((index) => tree.items[index].group.key);
};

test("every node has a box, and every wire runs forward", async () => {
  for (const stage of [exported, edge, ...(await opened(RECORDING)).documents.stages.values()]) {
    const tree = treeOf(stage);
    assert.deepEqual(new Set(nodesIn(tree, 0)), new Set(stage.byId.keys()));
    assert.ok(tree.edges.length > 0);
    for (let at = 0; at < tree.edges.length; at += 2) assert.ok(tree.edges[at] < tree.edges[at + 1]);
  }
});

test("a module of several ops is a group, and a module of one is a note on that op", () => {
  assert.deepEqual(keysAround(edge, "aten_addmm_default"), ["proj"]);
  assert.deepEqual(keysAround(exported, "linear"), []);
  const { items, itemOf } = treeOf(exported);
  assert.equal(items[itemOf.get("linear")].note, "proj");
});

test("weights are chips on the op that takes them", () => {
  const { items, itemOf } = treeOf(edge);
  assert.equal(itemOf.get("p_proj_weight"), itemOf.get("aten_permute_copy_default"));
  assert.deepEqual(
    items[itemOf.get("aten_addmm_default")].chips.map(({ nodes }) => nodes[0].id),
    ["p_proj_bias"],
  );
});

test("a branch is a group of its own stage", () => {
  assert.deepEqual(keysAround(edge, "submodule_1/aten_cos_default"), ["edge:submodule_1/"]);
});

test("a small model opens whole", () => {
  assert.equal(firstOpen(treeOf(edge)).get("proj"), true);
});
