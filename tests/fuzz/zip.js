// A mutation fuzzer for the browser's zip reader: node zip.js SECONDS [ROUNDS]
// A round passes if it gives a sound zip, a file's first bytes, or an error with a sentence.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { withoutWeights } from "../../frontend/static/shell/upload/slice.js";
import { listEntries } from "../../frontend/static/shell/upload/zip.js";

const folders = ["../samples/writers/", "../../frontend/static/examples/"].map(
  (path) => new URL(path, import.meta.url),
);
const files = folders.flatMap((folder) => readdirSync(folder).map((name) => readFileSync(new URL(name, folder))));
const edit = fc.record({
  back: fc.oneof(fc.nat(30), fc.nat(1500), fc.nat(20_000)),
  bytes: fc.oneof(fc.uint8Array({ maxLength: 4 }), fc.constant(Uint8Array.of(255, 255, 255, 255))),
  removed: fc.option(fc.nat(300), { freq: 2 }),
});
let rounds = 0;

async function survives(index, edits) {
  let bytes = files[index];
  for (const { back, bytes: fresh, removed } of edits) {
    const at = Math.max(0, bytes.length - back);
    bytes = Buffer.concat([bytes.subarray(0, at), fresh, bytes.subarray(at + (removed ?? fresh.length))]);
  }
  rounds++;
  const sliced = await withoutWeights(new Blob([bytes])).catch((error) =>
    assert.match(error.message, /unzip it first\.$|so nothing was sent; /),
  );
  if (sliced?.size > 64) {
    for (const { filename: name, uncompressedSize: size } of (await listEntries(sliced)).files)
      assert.ok(size === 0 || !name.includes("weight_"), name);
  }
}

await fc.assert(fc.asyncProperty(fc.nat(files.length - 1), fc.array(edit, { maxLength: 4 }), survives), {
  seed: 4,
  numRuns: Number(process.argv[3] ?? 1e9),
  interruptAfterTimeLimit: 1000 * Number(process.argv[2]),
  timeout: 30_000,
});
console.log(`zip: ${rounds} rounds, no crash or hang`);
