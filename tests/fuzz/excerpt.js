// Cuts each of the files in a folder as the browser would, and writes NAME.excerpt beside it: node excerpt.js FOLDER
import { openAsBlob, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cutExcerpt } from "../../frontend/static/shell/upload/excerpt.js";

for (const name of readdirSync(process.argv[2])) {
  const path = join(process.argv[2], name);
  const excerpt = await cutExcerpt(await openAsBlob(path));
  writeFileSync(`${path}.excerpt`, Buffer.from(await excerpt.arrayBuffer()));
}
