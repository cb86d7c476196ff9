// Real stage documents, opened the way a saved page opens its own. test_modules.py writes the two frozen models.
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { openModel } from "../../frontend/static/state/open.js";
import { savedSupply } from "../../frontend/static/state/server.js";

const served = process.env.SERVED_STAGES ? JSON.parse(readFileSync(process.env.SERVED_STAGES)) : {};

/** A linear layer, then a `cond` between silu and cos: the exported and edge graphs. */
export const COND = served.cond;

/** The exported and final graphs of a recording, with three passes between them. */
export const RECORDING = served.recording;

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
