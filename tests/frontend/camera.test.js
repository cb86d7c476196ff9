import assert from "node:assert/strict";
import { test } from "node:test";
import { treeOf } from "../../frontend/static/graph/tree.js";
import { layOut } from "../../frontend/static/layout/layout.js";
import { measure } from "../../frontend/static/pane/boxes.js";
import * as camera from "../../frontend/static/pane/camera.js";
import { shownItem } from "../../frontend/static/pane/scene.js";
import { openGroups } from "../../frontend/static/state/folding.js";
import { COND, opened } from "./frozen.js";

const { later: stage } = await opened(COND);
const tree = treeOf(stage);

function sceneAt(depth) {
  const { boxes, ...sizes } = measure(stage, tree);
  const open = openGroups(tree, { depth, open: [], closed: [] });
  return { stage, tree, boxes, layout: layOut({ ...sizes, open, hidden: open.map(() => 0), edges: tree.edges }) };
}

const [OPEN, CLOSED] = [sceneAt(9), sceneAt(0)];
// So low that a branch is several viewports tall, as a layer of a real model is.
const START = { scene: OPEN, width: 500, height: 100, eye: { x: 0, y: 0, zoom: 1 } };
const from = (shot, eye) => ({ ...shot, eye });
const lookingAt = (id) => from(START, camera.framing(START, [shownItem(OPEN, id)]));
const assertNear = (a, b) => assert.ok(Math.abs(a - b) <= 0.5, `${a} is not ${b}`);
const OPS = stage.nodes.filter(({ op }) => op === "call_function").map(({ id }) => id);

test("any box can be brought into sight, and is then the middle one", () => {
  for (const id of OPS) {
    assert.ok(camera.sees(lookingAt(id), shownItem(OPEN, id)), id);
    assertNear(OPEN.layout.y[camera.middleItem(lookingAt(id))], OPEN.layout.y[shownItem(OPEN, id)]);
  }
});

test("closing every module keeps the selection, or else the middle, in sight", () => {
  for (const id of OPS) {
    const before = lookingAt(id);
    for (const kept of [shownItem(OPEN, id), undefined]) {
      const place = camera.placeIn(before, kept ? [kept] : []);
      const after = { ...before, scene: CLOSED, eye: camera.afterFolding(before, CLOSED, place) };
      const { top, bottom } = camera.screenRect(after, CLOSED.layout.shown[kept ?? camera.middleItem(before)]);
      assert.ok(bottom > 0 && top < after.height, id);
    }
  }
});

test("a module whose heading was clicked stays under the pointer", () => {
  const branch = tree.itemOf.get("submodule_1");
  const before = from(START, camera.framing(START, [branch]));
  const after = { ...before, scene: CLOSED, eye: camera.afterFolding(before, CLOSED, branch) };
  assertNear(camera.screenRect(after, branch).top, camera.screenRect(before, branch).top);
});

test("zooming keeps the point under the pointer", () => {
  const [before, item] = [lookingAt("cond"), shownItem(OPEN, "cond")];
  const { left, top } = camera.screenRect(before, item);
  const after = from(before, camera.zoomed(before, 2, left, top));
  assert.equal(after.eye.zoom, 2);
  assertNear(camera.screenRect(after, item).left, left);
  assertNear(camera.screenRect(after, item).top, top);
  assert.equal(camera.itemAt(after, left + 9, top + 9), item);
});

test("no drag loses the graph, and Fit shows all of it", () => {
  const far = camera.viewport(from(START, camera.withinReach(START, camera.panned(START, 1e6, -1e6))));
  assert.ok(far.right > 0 && far.top < OPEN.layout.height[0]);
  const { left, top, right, bottom } = camera.screenRect(from(START, camera.fitted(START)), 0);
  assert.ok(left >= 0 && top >= 0 && right <= START.width && bottom <= START.height);
});

test("a bookmark gives the eye back, and follows its node through a change of layout", () => {
  const shot = lookingAt("cond");
  const mark = camera.bookmark(shot);
  for (const key of ["x", "y", "zoom"]) assertNear(camera.atBookmark(OPEN, mark)[key], shot.eye[key]);
  const moved = { ...shot, scene: CLOSED, eye: camera.atBookmark(CLOSED, mark) };
  assert.equal(camera.middleItem(moved), shownItem(CLOSED, "cond"));
  assert.equal(camera.atBookmark(OPEN, { ...mark, anchor: "gone" }), null);
});
