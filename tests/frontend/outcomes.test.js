import assert from "node:assert/strict";
import { test } from "node:test";
import { COND, opened } from "./frozen.js";

/** The outcomes of the frozen lowering, with some fields of its edge graph replaced. */
async function outcomesWith(changes) {
  const { shown, earlier, later } = await opened([COND[0], { ...COND[1], ...changes }]);
  const outcomes = shown.outcomes();
  const describe = (stage) => (id) => [outcomes.of.get(stage.node(id)), outcomes.pass.get(stage.node(id))];
  return { outcomes, before: describe(earlier), after: describe(later) };
}
const withoutSum = COND[1].links.filter(({ origin }) => origin !== "sum_1");

test("an op is kept, decomposed or folded, and what it became shares its outcome", async () => {
  const { outcomes, before, after } = await outcomesWith({});
  const found = ["gt", "p_proj_bias", "linear", "true_graph_0"].map((id) => before(id)[0]);
  assert.deepEqual(found, ["kept", "kept", "decomposed", "folded"]);
  assert.equal(after("submodule_0/aten_sigmoid_default")[0], "decomposed");
  assert.equal(outcomes.count(outcomes.later, "kept", "decomposed"), COND[1].nodes.length);
});

test("with no link and no witness, nothing is guessed from the names", async () => {
  const { before, after } = await outcomesWith({ links: withoutSum });
  assert.deepEqual(before("sum_1"), ["removed", undefined]);
  assert.deepEqual(after("aten_sum_dim_int_list"), ["unknown", undefined]);
});

test("the pass that was seen to remove or create a node is named", async () => {
  const nodes = COND[1].nodes.map((node) => ({ ...node, created_by: "Maker" }));
  const { before, after } = await outcomesWith({ links: withoutSum, nodes, removed_by: { sum_1: "Remover" } });
  assert.deepEqual(before("sum_1"), ["removed", "Remover"]);
  assert.deepEqual(after("aten_sum_dim_int_list"), ["created", "Maker"]);
  assert.deepEqual(after("aten_gt_scalar"), ["kept", undefined]);
});

test("two exports have no outcomes, since neither was made from the other", async () => {
  const { shown } = await opened([COND[0], { ...COND[0], stage: "again", parent: "exported", matches: [] }]);
  assert.equal(shown.outcomes(), null);
});
