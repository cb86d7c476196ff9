// The server, as the page sees it.
/** @import { Model } from "../../schema" */

/** The address that everything else is relative to. A saved page has none. */
export const ROOT = import.meta.url.startsWith("http") ? new URL("..", import.meta.url) : null;

export const NO_ANSWER = "The server does not answer; check that fromnode is still running.";
const MODEL_PATIENCE_MS = 15_000;
// A running job's seconds are written anew at each answer.
const HOLD_SECONDS = 1;

/** A server that hangs must not look like one that works. */
export const withPatience = () => ({ signal: AbortSignal.timeout(MODEL_PATIENCE_MS) });

/** @param {unknown} error @returns {unknown} the HTTP status of a failed `request`, if the server answered */
export const statusOf = (error) => (error instanceof Error ? error.cause : undefined);

/** @param {string} path @param {RequestInit} [options] */
export async function request(path, options) {
  // Behind a proxy, only the page knows its own address.
  const headers = { ...options?.headers, "Fromnode-Page": String(ROOT) };
  // After Back, a browser would otherwise answer from its cache, whatever the server has said.
  const response = await fetch(new URL(path, ROOT ?? ""), { ...options, headers, cache: "no-cache" }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const sentence = problem.detail ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(sentence, { cause: response.status }), { question: problem.question });
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export const call = async (path, options) => (await request(path, options)).json();

/** By path. They are on the global object, since `ahead.js` is a script of its own.
 * @type {Map<string, Promise<any>>} */
const answersAhead = Reflect.get(globalThis, "answersAhead") ?? new Map();
Reflect.set(globalThis, "answersAhead", answersAhead);

/** @param {string} path @param {RequestInit} [options] */
function read(path, options) {
  const answer = answersAhead.get(path) ?? call(path, options);
  answersAhead.delete(path);
  return answer;
}

/** Starts a download for whoever reads that path first, and who also gets its failure.
 * @param {string} path @param {RequestInit} [options] @param {(answer: any) => void} [first] It runs before any reader. */
export function askAhead(path, options, first) {
  const answer = call(path, options).then((found) => {
    first?.(found);
    return found;
  });
  answersAhead.set(path, answer);
  answer.catch(() => undefined);
}

/** The id of the model that the address names, if any. */
export const modelInAddress = () => location.pathname.slice(ROOT?.pathname.length).match(/^m\/([^/]+)/)?.[1];

/** @param {string} id */
export const modelPage = (id) => new URL(`m/${id}`, ROOT ?? location.href).href;

/** Where the page gets its model from: the server, or the saved page itself.
 * @typedef {object} Supply
 * @property {string | null} path The model's route, if there is a server to ask for more.
 * @property {(since?: string) => Promise<Model>} model With a revision, it comes once there is another, or in a second.
 * @property {(route: string) => Promise<any>} document One of the model's stored documents, by its route.
 * @property {(route: string, body?: FormData) => Promise<any>} post
 */

/** @param {string} id @returns {Supply} */
export function serverSupply(id) {
  const path = `api/models/${id}`;
  return {
    path,
    model: (since) => read(since ? `${path}?since=${since}&wait=${HOLD_SECONDS}` : path, withPatience()),
    document: (route) => read(`${path}/${route}`),
    post: (route, body) => call(`${path}/${route}`, { method: "POST", body }),
  };
}

/** @param {Model} model @param {Record<string, string>} documents Gzipped JSON in base64, by route. @returns {Supply} */
export function savedSupply(model, documents) {
  return {
    path: null,
    model: async () => model,
    async document(route) {
      const bytes = Uint8Array.from(atob(documents[route]), (letter) => letter.charCodeAt(0));
      return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    },
    post: () => Promise.reject(new Error("A saved page has no server; open the model in fromnode to change it.")),
  };
}
