import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { checksumOf } from "../../frontend/static/shell/upload/checksum.js";

test("a file's checksum is zlib's, however it is cut into reads", async () => {
  for (const lengths of [[], [1], [7, 8, 9], [3, 70_001, 0, 64, 5]]) {
    const reads = lengths.map((length) =>
      Buffer.from(Uint8Array.from({ length }, (_, at) => (at * at + length) % 257)),
    );
    const packed = gzipSync(Buffer.concat(reads));
    assert.equal(await checksumOf(new Blob(reads)), packed.readUInt32LE(packed.length - 8));
  }
});
