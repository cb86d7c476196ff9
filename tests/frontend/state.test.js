import assert from "node:assert/strict";
import { test } from "node:test";
import { treeOf } from "../../frontend/static/graph/tree.js";
import { decodeView, nodePick } from "../../frontend/static/state/link.js";
import { misfits } from "../../frontend/static/state/misfits.js";
import { COND, opened, RECORDING, unloaded } from "./frozen.js";

const [LINEAR, GT] = ["linear", "gt"].map((id) => nodePick("exported", id));

test("adding a pick that is selected drops it, and clearing nothing is no step", async () => {
  const { store } = await opened(COND);
  const steps = [];
  store.subscribe(({ step }) => steps.push(step));
  store.pick([]);
  store.pick([LINEAR]);
  store.pick([GT, LINEAR], { add: true });
  assert.deepEqual([store.view.picks, steps], [[GT], [true, true]]);
});

test("listeners see the modules around a new selection already open", async () => {
  const { store } = await opened(COND);
  store.expandTo(0);
  const seen = [];
  store.subscribe(() => seen.push(store.view.open));
  store.pick([LINEAR]);
  assert.deepEqual(seen, [["proj"]]);
});

test("a group toggles against the depth, and a new depth forgets the exceptions", async () => {
  const { store, shown, later } = await opened(COND);
  const proj = treeOf(later).items.findIndex(({ group }) => group?.key === "proj");
  store.update(shown.toggling(later, proj));
  assert.deepEqual([shown.openItems(later)[proj], store.view.closed], [0, ["proj"]]);
  store.expandTo(1);
  assert.equal(shown.openItems(later)[proj], 1);
});

test("a node, a module and a line are each traced into the other pane", async () => {
  const { store, shown } = await opened(COND);
  const line = { kind: "line", value: "scripts/make_examples.py:70" };
  for (const pick of [LINEAR, { kind: "module", value: "edge:proj" }, line]) {
    store.pick([pick]);
    const pairs = shown.trace().pairs.filter(([left]) => left === "linear");
    assert.deepEqual(pairs.map(String), ["linear,aten_permute_copy_default", "linear,aten_addmm_default"]);
  }
});

test("another stage forgets its pane's camera, and the trace follows", async () => {
  const { store, shown } = await opened(COND);
  store.update(decodeView("node=exported:gt&leftCamera=1,0,0,x&rightCamera=1,0,0,x").view);
  assert.deepEqual(shown.trace().pairs, [["gt", "aten_gt_scalar"]]);
  store.showStage("right", "exported");
  assert.deepEqual([store.view.leftCamera.anchor, store.view.rightCamera], ["x", null]);
  assert.deepEqual(shown.trace().pairs, [["gt", "gt"]]);
});

test("an upload opens on its first lowering and a recording on its end, whatever they are called", () => {
  const [start, passes] = RECORDING;
  const right = (graphs) => unloaded(graphs).shown.stateOf("right").id;
  assert.equal(right([start]), "exported");
  assert.equal(right([start, { ...passes, stage: "a", steps: undefined }, passes]), "a");
  const second = { ...passes, stage: "b", parent: "final" };
  assert.equal(right([start, passes, second, { ...start, stage: "c" }, { ...passes, stage: "d", parent: "c" }]), "b");
});

test("of two stages that hold the same content, the one on screen counts", async () => {
  const { store, shown } = await opened([...RECORDING, { ...RECORDING[1], stage: "other", steps: [] }]);
  assert.equal(shown.holder("steps").id, "final");
  store.showStage("right", "exported");
  assert.equal(shown.holder("steps").id, "other");
});

test("a link is judged only once its stages are here, and loses only what does not fit", async () => {
  const owners = unloaded(COND);
  owners.store.update(decodeView("node=edge:gone&node=exported:gt&open=proj&open=nope&right=no&overlay=x").view);
  assert.equal(misfits(owners, []), null);
  await owners.documents.load(owners.jobs.model);
  assert.deepEqual(misfits(owners, []), {
    names: ["the node edge:gone", "the module nope", "the stage no", "the overlay x"],
    patch: { picks: [GT], open: ["proj"], overlay: "", right: "" },
  });
});
