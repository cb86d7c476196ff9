// Sends a table, and sends it again when the user answers a question or changes how it is read.
import { request } from "../../state/server.js";
import { button, el, fill, messageOf, showError } from "../../ui/dom.js";
import { choiceButtons } from "./choices.js";

/** @import { Question } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */
/** @import { Change } from "./choices.js" */
/** @typedef {{ file: File, onScreen: string[], options: Record<string, string> }} Sending */

/** @param {Pick<Owners, "store" | "shown" | "jobs" | "documents" | "supply">} owners @param {(id: string) => void} show */
export function createAttaching({ store, shown, jobs, documents, supply }, show) {
  /** @type {Map<string, Sending>} The server keeps only the figures, so the files stay here. */
  const sent = new Map();
  const asking = el("div", { class: "caution asking", role: "group", "aria-label": "Question", hidden: true });
  let isBusy = false;
  /** @type {File[]} */
  let waiting = [];

  /** @param {Sending} sending @param {string} [replaced] @returns {Change} */
  const resend = (sending, replaced) => async (parameter, value) => {
    // A second click would replace a table that is already gone.
    if (isBusy) return;
    isBusy = true;
    // Another key has its own stages, and another heading its own keys.
    const { stage, key, ...rest } = sending.options;
    const kept = parameter === "key" || parameter === "heading_row" ? rest : sending.options;
    await send({ ...sending, options: { ...kept, [parameter]: value } }, replaced)
      .then(sendWaiting)
      .catch(showError);
    isBusy = false;
  };

  /** @param {string} sentence @param {Question} question @param {Sending} sending @param {string} [replaced] */
  function ask(sentence, question, sending, replaced) {
    const buttons = choiceButtons(documents, question, resend(sending, replaced));
    buttons.append(button("Cancel", cancel, { class: "quiet" }));
    fill(asking, el("p", { class: "verdict" }, sending.file.name), el("p", { role: "status" }, sentence), buttons);
    asking.hidden = false;
    store.update({ tab: "numbers" });
    asking.scrollIntoView({ block: "nearest" });
  }

  /** @param {Sending} sending @param {string} [replaced] The table that this reading takes the place of. */
  async function send(sending, replaced) {
    const body = new FormData();
    body.append("file", sending.file);
    for (const stage of sending.onScreen) body.append("on_screen", stage);
    for (const [name, value] of Object.entries(sending.options)) body.append(name, value);
    let id;
    try {
      ({ id } = await supply.post("numbers", body));
    } catch (error) {
      const { question } = /** @type {{ question?: Question }} */ (error);
      if (!question) throw error;
      return ask(messageOf(error), question, sending, replaced);
    }
    asking.hidden = true;
    sent.set(id, sending);
    if (replaced && replaced !== id) {
      sent.delete(replaced);
      await request(`${supply.path}/numbers/${replaced}`, { method: "DELETE" });
    }
    await jobs.refresh();
    await documents.load(jobs.model);
    show(id);
  }

  /** The next one waits while a question is open. */
  async function sendWaiting() {
    const onScreen = shown.stages().map((stage) => (stage.owner ?? stage).id);
    while (waiting.length && asking.hidden) await send({ file: waiting.splice(0, 1)[0], onScreen, options: {} });
  }
  /** @param {File[]} files */
  function attachAll(files) {
    [waiting, asking.hidden] = [[...files], true];
    return sendWaiting();
  }
  function cancel() {
    asking.hidden = true;
    sendWaiting().catch(showError);
  }

  return {
    asking,
    attach: (/** @type {File} */ file) => attachAll([file]),
    attachAll,
    dismiss() {
      const wasOpen = !asking.hidden && asking.isConnected;
      if (wasOpen) cancel();
      return wasOpen;
    },
    /** Reads a table anew, if its file is at hand. @param {string} id */
    changer(id) {
      const sending = sent.get(id);
      return sending && resend(sending, id);
    },
  };
}
