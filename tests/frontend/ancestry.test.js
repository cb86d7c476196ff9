import assert from "node:assert/strict";
import { test } from "node:test";
import { downstream, upstream } from "../../frontend/static/graph/ancestry.js";
import { twinIn } from "../../frontend/static/graph/twins.js";
import { Documents } from "../../frontend/static/state/documents.js";
import { COND, opened, RECORDING, unloaded } from "./frozen.js";

const { ancestry, earlier: exported, later: edge } = await opened(COND);

test("a node crosses to all that it became, and each of those crosses back", () => {
  assert.deepEqual(ancestry.crossing(exported, edge)("linear"), ["aten_permute_copy_default", "aten_addmm_default"]);
  assert.deepEqual(ancestry.crossing(edge, exported)("submodule_0/aten_mul_tensor"), ["true_graph_0/silu"]);
});

test("a link names its evidence", () => {
  assert.deepEqual(ancestry.evidence(edge, "aten_addmm_default", exported, "linear"), ["from_node"]);
  assert.deepEqual(ancestry.evidence(edge, "p_proj_bias", exported, "p_proj_bias"), ["signature"]);
  assert.deepEqual(ancestry.evidence(edge, "aten_addmm_default", exported, "gt"), []);
});

test("dataflow enters and leaves a branch, and never its sibling", () => {
  const after = downstream(exported, ["true_graph_0/silu"]);
  assert.ok(after.has("output") && !after.has("false_graph_0/cos") && !after.has("linear"));
  const before = upstream(exported, ["true_graph_0/silu"]);
  assert.ok(before.has("p_proj_weight") && !before.has("gt"));
});

test("a getitem and a branch are traced with the op that owns them", () => {
  assert.equal(ancestry.tracedWith(exported, exported.node("true_graph_0"), edge).id, "cond");
  assert.equal(ancestry.tracedWith(exported, exported.node("getitem"), edge).id, "cond");
  assert.equal(ancestry.tracedWith(exported, exported.node("gt"), edge), undefined);
});

test("crossing pass by pass ends where crossing at once does", async () => {
  const { ancestry, earlier, later } = await opened(RECORDING);
  assert.equal(ancestry.line(later.steps.at(-1)).length, 4);
  for (const { id } of earlier.nodes) {
    const [direct, stepped] = [later, later.steps.at(-1)].map((to) => ancestry.crossing(earlier, to)(id).sort());
    assert.deepEqual(stepped, direct);
  }
});

test("two lowerings of one program meet through their parent, and only a plain one has twins", async () => {
  const plain = { ...RECORDING[1], stage: "plain", steps: undefined };
  const { ancestry, documents, earlier, later } = await opened([...RECORDING, plain]);
  const { id } = later.nodes.findLast(({ op }) => op === "call_function");
  assert.ok(ancestry.crossing(documents.stages.get("plain"), later)(id).includes(id));
  assert.equal(twinIn(documents.stages.get("plain"), id, later), later.node(id));
  assert.equal(twinIn(earlier, "output", later), undefined);
});

test("handles come from the model's first child, whichever stage arrives first", async () => {
  const graphs = [...COND, { ...COND[1], stage: "other", parent_handles: { linear: 99 } }];
  const { supply, jobs } = unloaded(graphs);
  const seen = [];
  let othersArrived;
  const others = new Promise((resolve) => {
    othersArrived = resolve;
  });
  const edgeLast = async (route) => {
    if (route.includes("edge")) await others;
    return supply.document(route);
  };
  const documents = new Documents(edgeLast, () => {
    const stage = documents.stages.get("exported");
    if (documents.stages.size >= 2) seen.push(documents.ancestry.handle(stage, stage.node("linear")));
    if (documents.stages.size === 2) othersArrived();
  });
  await documents.load(jobs.model);
  assert.deepEqual(seen, [undefined, 1]);
  assert.deepEqual([...documents.stages.keys()], ["exported", "edge", "other"]);
});
