// Runs large layouts in a Web Worker, so that the page never waits on one.
import { layOut } from "../layout/layout.js";
import { visibleItems } from "../layout/levels.js";

/** @import { Layout, LayoutInput } from "../layout/layout.js" */

// Up to here a layout is done sooner than a worker has started.
const MOST_ITEMS_HERE = 2000;

/** @type {Map<number, { resolve: (layout: Layout) => void, reject: (error: Error) => void }>} */
const waiting = new Map();
let tickets = 0;
/** @type {Worker | undefined} */
let worker;

function startWorker() {
  const started = new Worker(import.meta.resolve("./worker.js"), { type: "module" });
  started.onmessage = ({ data: { ticket, layout } }) => {
    waiting.get(ticket)?.resolve(layout);
    waiting.delete(ticket);
  };
  started.onerror = (event) => {
    for (const { reject } of waiting.values())
      reject(new Error(`The layout failed (${event.message ?? "its script did not load"}); reload the page.`));
    waiting.clear();
    worker = undefined;
  };
  return started;
}

/** @param {LayoutInput} input @returns {Promise<Layout>} */
export async function layOutAside(input) {
  if (input.parent.length <= MOST_ITEMS_HERE) return layOut(input);
  // It starts with the first view, whose modules are closed, and is ready by the time that they are opened.
  worker ??= startWorker();
  const shown = visibleItems(input).filter((box, item) => box === item);
  if (shown.length <= MOST_ITEMS_HERE) return layOut(input);
  return new Promise((resolve, reject) => {
    waiting.set(++tickets, { resolve, reject });
    worker?.postMessage({ ticket: tickets, input });
  });
}
