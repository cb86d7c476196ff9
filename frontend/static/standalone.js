// The entry of a saved page, which carries its model inside it.
import { showViewer } from "./viewer/page.js";

/** @type {{ model: import("../schema").Model, view: string, documents: Record<string, string> }} */
const { model, view, documents } = JSON.parse(document.getElementById("saved")?.textContent ?? "");

/** @param {string} route */
async function unpack(route) {
  const bytes = Uint8Array.from(atob(documents[route]), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export const viewer = showViewer(
  { path: null, model: async () => model, document: unpack },
  model,
  location.hash || view,
);
