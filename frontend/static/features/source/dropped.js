// Python files that the user drops. One is used only if its digest, or else every recorded line of it, is as recorded.
import { shortFile } from "../../graph/files.js";
import { counted } from "../../graph/format.js";
import { linesIn } from "../../state/sources.js";
import { el, toast } from "../../ui/dom.js";

/** @import { Frame } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

const MOST_BYTES = 16 * 2 ** 20;

/** A recording leaves out a line's comment. @param {string[]} lines @param {Frame} frame */
function differs(lines, { line, code }) {
  const [now, then] = [lines[line - 1]?.trim() ?? "", code.trim().split("\n")[0].trim()];
  return Boolean(then) && !(now.startsWith(then) && /^\s*(#|$)/.test(now.slice(then.length)));
}

/** As fromnode_graphs/sources/code.py takes it. A page on plain HTTP cannot. @param {string[]} lines */
async function digestOf(lines) {
  const digest = await crypto.subtle?.digest("SHA-256", new TextEncoder().encode(`${lines.join("\n")}\n`));
  return digest && Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {Owners} owners @param {File} dropped
 * @returns {Promise<{ file: string, refusal?: undefined } | { file?: undefined, refusal: string }>} */
async function take({ documents, sources }, dropped) {
  const frames = [...documents.stages.values()].flatMap(({ graph }) => graph.frames);
  const named = frames.filter(({ file }) => file.split(/[/\\]/).pop() === dropped.name);
  if (!named.length) return { refusal: `'${dropped.name}': no line of a file of this name was recorded.` };
  if (dropped.size > MOST_BYTES) return { refusal: `'${dropped.name}' is too large to be a source file.` };
  const lines = linesIn(await dropped.text());
  const digest = await digestOf(lines);
  const files = [...Map.groupBy(named, ({ file }) => shortFile(file))];
  const same = files.filter(([file]) => digest && sources.recorded.get(file)?.digest === digest);
  const alike = files.filter(([, its]) => its.some(({ code }) => code) && !its.some((it) => differs(lines, it)));
  const fitting = (same.length ? same : alike).map(([file]) => file);
  for (const file of fitting) {
    sources.files.set(file, lines);
    sources.served.delete(file);
    if (digest && sources.recorded.has(file) && !same.length) sources.changed.add(file);
    else sources.changed.delete(file);
  }
  if (fitting.length) return { file: fitting[0] };
  const first = named.find((frame) => differs(lines, frame));
  const why = first ? `: its line ${first.line} was “${first.code}”` : ", as far as this page can tell";
  return { refusal: `'${dropped.name}' is not the file that was exported${why}.` };
}

/** @param {Owners} owners @param {File[]} dropped */
export async function takeSources(owners, dropped) {
  // They may have come with the model, whose stages are still on their way.
  await Promise.all([owners.documents.load(owners.jobs.model), owners.sources.load()]);
  const outcomes = await Promise.all(dropped.map((file) => take(owners, file)));
  const taken = outcomes.flatMap(({ file }) => file ?? []);
  const refusals = outcomes.flatMap(({ refusal }) => (refusal ? el("p", {}, refusal) : []));
  if (taken.length) owners.store.update({ source: "on", file: taken[0] });
  if (refusals.length) toast(refusals, "error");
  else toast(`Showing ${counted(taken.length, "file")}, in this tab only. Nothing was uploaded.`);
}
