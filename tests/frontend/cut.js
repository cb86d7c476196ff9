// Cuts each file of a folder as the browser would, and writes NAME.cut beside it: node cut.js FOLDER
// Prints each file's entries, with their offsets and sizes.
import { openAsBlob, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withoutWeights } from "../../frontend/static/shell/upload/slice.js";
import { listEntries } from "../../frontend/static/shell/upload/zip.js";

const listed = {};
for (const name of readdirSync(process.argv[2])) {
  const path = join(process.argv[2], name);
  const file = await openAsBlob(path);
  writeFileSync(`${path}.cut`, Buffer.from(await (await withoutWeights(file)).arrayBuffer()));
  listed[name] = (await listEntries(file)).files.map((it) => [it.filename, it.offset, it.compressedSize]);
}
console.log(JSON.stringify(listed));
