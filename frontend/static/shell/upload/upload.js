// Sends a file's graph to the server.
import { call } from "../../state/server.js";
import { withoutWeights } from "./slice.js";

/** @import { Model } from "../../../schema" */

/** @param {File} file @returns {Promise<Model>} */
async function upload(file) {
  const form = new FormData();
  const sliced = await withoutWeights(file).catch((error) => {
    if (error instanceof DOMException || error instanceof TypeError) {
      throw new Error("This cannot be read as a file; if it is a folder, choose the .pt2 itself.");
    }
    throw error;
  });
  form.append("file", sliced, file.name);
  return call("api/models", { method: "POST", body: form });
}

/** Two files become one model, side by side. @param {File[]} files @returns {Promise<Model>} */
export async function uploadOneOrTwo(files) {
  if (files.length > 2) throw new Error("That is more than two files; drop one to trace it, or two to compare them.");
  const [first, second] = await Promise.all(files.map(upload));
  if (!second) return first;
  const headers = { "Content-Type": "application/json" };
  return call(`api/models/${first.id}/pair`, { method: "POST", headers, body: JSON.stringify({ other: second.id }) });
}

/** Makes the whole page a drop target. @param {(files: File[]) => void} take */
export function acceptDrops(take) {
  /** @param {boolean} over */
  const mark = (over) => document.documentElement.classList.toggle("dropping", over);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || mark(false));
  addEventListener("drop", (event) => {
    mark(false);
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
}
