// The page before there is a model: a drop zone and the bundled examples.
import { ROOT, request } from "../state/server.js";
import { button, el, fill, messageOf } from "../ui/dom.js";
import { createRecent } from "./recent.js";
import { needsToken, signInForm } from "./session.js";

/** `tab` is the one to open on, and `log` is then dropped on the model.
 * @typedef {{ file: string, newer?: string, title: string, about: string, tab?: string, log?: string }} Example */

const [MINILM, SMALLER] = ["minilm.fromnode", "minilm-int8-embedding.fromnode"];

/** @type {Example[]} */
const EXAMPLES = [
  { file: MINILM, title: "What to fix first", about: "An int8 MiniLM, from its script to its .pte", tab: "findings" },
  { file: MINILM, newer: SMALLER, title: "What a change cost", about: "Its embedding in float, and in int8" },
  { file: "minilm-tuned.fromnode", title: "Remedies, tried", about: "What made the float model faster", tab: "trials" },
  { file: MINILM, title: "Where the time goes", about: "Its profile, as a flame graph", tab: "profile" },
  { file: MINILM, title: "An error, explained", about: "From its runtime's log to the line", log: "minilm.log" },
  { file: "conv_net.pt2", title: "Conv net", about: "Convolutions, batch norm and a residual" },
  { file: "transformer_block.pt2", title: "Transformer block", about: "Attention, which lowering takes apart" },
  { file: "cond.pt2", title: "Control flow", about: "A torch.cond with both of its branches" },
];

/** The first is the oldest. @param {string[]} names */
const exampleFiles = (...names) =>
  Promise.all(
    names.map(
      async (name, lastModified) =>
        new File([await (await request(`static/examples/${name}`)).blob()], name, { lastModified }),
    ),
  );

/** @param {(files: File[] | Promise<File[]>, tab?: string) => Promise<unknown>} open */
export function showStart(open) {
  const input = el("input", { type: "file", multiple: true, class: "unseen" });
  input.addEventListener("change", () => {
    open([...(input.files ?? [])]);
    input.value = "";
  });
  /** @param {Example} example */
  async function show({ file, newer, tab, log }) {
    await open(exampleFiles(file, ...(newer ? [newer] : [])), tab);
    if (log && !main.isConnected) await open(exampleFiles(log));
  }
  const message = el("p", { class: "message", role: "alert" });
  /** @param {string} text @param {boolean} failed */
  function say(text, failed) {
    message.textContent = text;
    message.classList.toggle("error", failed);
  }
  const main = el(
    "main",
    { class: "start" },
    el("h1", {}, "fromnode"),
    el(
      "p",
      { class: "lead" },
      "fromnode shows which line of your PyTorch model each op, byte, millisecond and error on the device comes from.",
    ),
    el(
      "label",
      { class: "drop-zone" },
      input,
      el("strong", {}, "Drop a .pt2, a .pte or a recording here, or ", el("span", { class: "choose" }, "choose files")),
      el(
        "span",
        { class: "muted" },
        "Only the graph is sent, with the source that it holds. The weights stay on your machine.",
      ),
      el("span", { class: "muted" }, "A recording is what “fromnode run export.py” writes."),
      el("span", { class: "muted" }, "Drop a .pte with its recording or .pt2 to see its source lines."),
      el("span", { class: "muted" }, "Add an ETDump to see the time of each line."),
      el("span", { class: "muted" }, "Drop two builds to see what changed, or a float and a quantized .pt2."),
      el("code", {}, 'torch.export.save(torch.export.export(model, args), "model.pt2")'),
    ),
    message,
    el("h2", {}, "Or try an example"),
    el(
      "div",
      { class: "examples" },
      EXAMPLES.map((it) =>
        button([el("strong", {}, it.title), el("span", { class: "muted" }, it.about)], () => show(it)),
      ),
    ),
    createRecent((error) => (needsToken(error) ? showSignIn() : say(messageOf(error), true))),
  );
  document.body.className = "";
  fill(document.body, main);
  return { say };
}

export function showSignIn() {
  const lead = el(
    "p",
    { class: "lead" },
    "Enter this server's token to open and upload models. A shared link needs none.",
  );
  fill(document.body, el("main", { class: "start" }, el("h1", {}, "fromnode"), lead, signInForm()));
  document.querySelector("input")?.focus();
}

/** @param {string} title @param {string} cause */
export function showDeadEnd(title, cause) {
  const home = ROOT && el("a", { href: ROOT.href }, "Open a model");
  fill(
    document.body,
    el("main", { class: "start" }, el("h1", {}, title), el("p", { class: "lead", role: "alert" }, cause), home),
  );
}
