// Real stage documents, as the released server and recorder wrote them, opened the way a saved page opens its own.
import { readFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { openModel } from "../../frontend/static/state/open.js";
import { savedSupply } from "../../frontend/static/state/server.js";
import { BlobReader, Uint8ArrayWriter, ZipReader } from "../../frontend/static/vendor/zip.js";

async function entry(archive, ending) {
  const blob = new Blob([readFileSync(new URL(`../samples/${archive}`, import.meta.url))]);
  const entries = await new ZipReader(new BlobReader(blob)).getEntries();
  const found = entries.find(({ filename }) => filename.endsWith(ending));
  const bytes = Buffer.from(await found.getData(new Uint8ArrayWriter(), { useWebWorkers: false }));
  return JSON.parse(ending.endsWith(".gz") ? gunzipSync(bytes) : bytes);
}

/** A linear layer, then a `cond` between silu and cos: the exported and edge graphs. */
export const COND = await Promise.all(["exported", "edge"].map((id) => entry("store-1.zip", `/${id}.json.gz`)));

/** The exported and final graphs of a recording, with three passes between them. */
export const RECORDING = (await entry("recording-1.fromnode", "stages.json")).graphs;

/** The state of a page that has yet to download anything. */
export function unloaded(graphs) {
  const stages = graphs.map(({ stage, parent, steps }) => {
    return { id: stage, title: stage, status: "ready", parent, holds: steps ? ["steps"] : [] };
  });
  const packed = graphs.map((it) => [`stages/${it.stage}/graph`, gzipSync(JSON.stringify(it)).toString("base64")]);
  const model = { id: "saved", name: "saved", stages, available: [], numbers: [], siblings: [] };
  return openModel(savedSupply(model, Object.fromEntries(packed)), model, () => []);
}

export async function opened(graphs) {
  const owners = unloaded(graphs);
  await owners.documents.load(owners.jobs.model);
  const [earlier, later] = graphs.map(({ stage }) => owners.documents.stages.get(stage));
  return { ...owners, ancestry: owners.documents.ancestry, earlier, later };
}
