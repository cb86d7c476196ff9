// Reads a model's stage documents, and prints the lines that the page gives each node.
import { readFileSync } from "node:fs";
import { opened } from "./frozen.js";

const { ancestry } = await opened(JSON.parse(readFileSync(0)));
const stages = [...ancestry.stages.values()].filter(({ owner }) => !owner);
const linesOf = (stage, node) => ({
  source_line: ancestry.lines.best(stage, node) ?? null,
  origin_lines: ancestry.lines.theirs(stage, node).map((it) => ({ ...it, stage: it.stage.id, node: it.node.id })),
});
const all = stages.map((stage) => [stage.id, Object.fromEntries(stage.nodes.map((it) => [it.id, linesOf(stage, it)]))]);
console.log(JSON.stringify(Object.fromEntries(all)));
