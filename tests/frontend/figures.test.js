import assert from "node:assert/strict";
import { test } from "node:test";
import { bytes } from "../../frontend/static/graph/figures.js";

test("a size that rounds up to the next unit is written in that unit", () => {
  assert.deepEqual([0, 1023, 1024, 2 ** 20 - 1, 2 ** 41].map(bytes), ["0 B", "1,023 B", "1 KiB", "1 MiB", "2,048 GiB"]);
});
