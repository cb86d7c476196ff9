// Runs layouts in a Web Worker, so that the page never waits on one.
/** @import { Layout, LayoutInput } from "../layout/layout.js" */

/** @type {Map<number, { resolve: (layout: Layout) => void, reject: (error: Error) => void }>} */
const waiting = new Map();
let tickets = 0;

const worker = new Worker(import.meta.resolve("./worker.js"), { type: "module" });
worker.onmessage = ({ data: { ticket, layout } }) => {
  waiting.get(ticket)?.resolve(layout);
  waiting.delete(ticket);
};
worker.onerror = (event) => {
  for (const { reject } of waiting.values())
    reject(new Error(`The layout failed (${event.message}); reload the page.`));
  waiting.clear();
};

/** @param {LayoutInput} input @returns {Promise<Layout>} */
export function layOutInWorker(input) {
  return new Promise((resolve, reject) => {
    waiting.set(++tickets, { resolve, reject });
    worker.postMessage({ ticket: tickets, input });
  });
}
