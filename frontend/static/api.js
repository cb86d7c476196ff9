// The server, as the page sees it.
/** @import { Model } from "../schema" */

/** The address that everything else is relative to. A saved page has none. */
export const ROOT = import.meta.url.startsWith("http") ? new URL("..", import.meta.url) : null;

/** @param {string} path @param {RequestInit} [options] */
export async function request(path, options) {
  const response = await fetch(new URL(path, ROOT ?? ""), options).catch(() => {
    throw new Error("The server does not answer; check that fromnode is still running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered with status ${response.status}.`, { cause: response.status });
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export const call = async (path, options) => (await request(path, options)).json();

/** @param {string} id */
export const modelPage = (id) => new URL(`m/${id}`, ROOT ?? location.href).href;

/** Where a viewer gets its model from: the server, or the saved page itself.
 * @typedef {object} Supply
 * @property {string | null} path The model's route, if there is a server to ask for more.
 * @property {() => Promise<Model>} model
 * @property {(route: string) => Promise<any>} document One of the model's stored documents, by its route.
 */

/** @param {string} id @returns {Supply} */
export function serverSupply(id) {
  const path = `api/models/${id}`;
  return { path, model: () => call(path), document: (route) => call(`${path}/${route}`) };
}
