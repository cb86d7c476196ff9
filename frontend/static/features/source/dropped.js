// Python files that the user drops. One is used only if every line that torch recorded of it is as recorded.
import { counted, shortFile } from "../../graph/format.js";
import { linesIn } from "../../state/sources.js";
import { el, toast } from "../../ui/dom.js";

/** @import { Frame } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

const MOST_BYTES = 16 * 2 ** 20;

/** @param {string[]} lines @param {Frame} frame */
const differs = (lines, { line, code }) => lines[line - 1]?.trim() !== code.trim().split("\n")[0].trim();

/** @param {Owners} owners @param {File} dropped
 * @returns {Promise<{ file: string, refusal?: undefined } | { file?: undefined, refusal: string }>} */
async function take({ documents, sources }, dropped) {
  const frames = [...documents.stages.values()].flatMap(({ graph }) => graph.frames);
  const named = frames.filter(({ file, code }) => code && file.split(/[/\\]/).pop() === dropped.name);
  if (!named.length) return { refusal: `'${dropped.name}': no line of a file of this name was recorded.` };
  if (dropped.size > MOST_BYTES) return { refusal: `'${dropped.name}' is too large to be a source file.` };
  const lines = linesIn(await dropped.text());
  const files = [...Map.groupBy(named, ({ file }) => shortFile(file))];
  const fitting = files.filter(([, its]) => !its.some((frame) => differs(lines, frame))).map(([file]) => file);
  for (const file of fitting) sources.files.set(file, lines);
  if (fitting.length) return { file: fitting[0] };
  const first = named.find((frame) => differs(lines, frame)) ?? named[0];
  return {
    refusal: `'${dropped.name}' is not the file that was exported: its line ${first.line} was “${first.code}”.`,
  };
}

/** @param {Owners} owners @param {File[]} dropped */
export async function takeSources(owners, dropped) {
  // They may have come with the model, whose stages are still on their way.
  await owners.documents.load(owners.jobs.model);
  const outcomes = await Promise.all(dropped.map((file) => take(owners, file)));
  const taken = outcomes.flatMap(({ file }) => file ?? []);
  const refusals = outcomes.flatMap(({ refusal }) => (refusal ? el("p", {}, refusal) : []));
  if (taken.length) owners.store.update({ source: "on", file: taken[0] });
  if (refusals.length) toast(refusals, "error");
  else toast(`Showing ${counted(taken.length, "file")}, in this tab only. Nothing was uploaded.`);
}
