// Reads a model's stage documents, and prints the lines that the page gives each node.
import { readFileSync } from "node:fs";
import { opened } from "./frozen.js";

const { ancestry } = await opened(JSON.parse(readFileSync(0)));
const linesOf = ({ lead, origins }) => ({ source_line: lead ?? null, origin_lines: origins });
const all = [...ancestry.stages.values()].map((stage) => [
  stage.id,
  Object.fromEntries(stage.nodes.map((it) => [it.id, linesOf(stage.place(it))])),
]);
console.log(JSON.stringify(Object.fromEntries(all)));
