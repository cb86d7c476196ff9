// Sends the graphs of the dropped files to the server.
import { call } from "../../state/server.js";
import { headOf } from "./excerpt.js";
import { withoutWeights } from "./slice.js";

/** @import { Model } from "../../../schema" */

/** Of several files, an error says which one it is about.
 * @template T @param {File[]} files @param {(file: File) => Promise<T>} work */
function forEach(files, work) {
  /** @param {File} file @param {Error} error @returns {never} */
  function blame({ name }, error) {
    const unreadable = error instanceof DOMException || error instanceof TypeError;
    const sentence = unreadable
      ? "This cannot be read as a file; if it is a folder, choose the .pt2 itself."
      : error.message;
    throw new Error(files.length > 1 ? `'${name}': ${sentence}` : sentence, { cause: error.cause });
  }
  return Promise.all(files.map((file) => work(file).catch((error) => blame(file, error))));
}

/** @param {File} file */
const sliced = async (file) => new File([await withoutWeights(file)], file.name);

/** The ETDumps, told by content as in fromnode_graphs/read/etdump.py. @param {File[]} files */
export async function dumpsAmong(files) {
  const heads = await forEach(files, async (file) => new Uint8Array((await headOf(file)).buffer.slice(4, 12)));
  return files.filter((_, at) => /^(.{4})?ED00/s.test(String.fromCharCode(...heads[at])));
}

// As logcat begins a line, and as the runtime does.
const LOG_LINE =
  /^(?:\d{4}-)?\d\d-\d\d \d\d:\d\d:\d\d\.\d+ |^[VDIWEF]\/\S.*: |^-+ beginning of |\w\.(?:cpp|h):\d+\]|^Traceback /m;

/** A .txt can be a table or a log. A log gets the ending that says so. @param {File} file */
export async function namedByContent(file) {
  if (!/\.txt$/i.test(file.name)) return file;
  // PowerShell writes UTF-16.
  const start = (await file.slice(0, 2 ** 16).text()).replace(/[\0\ufffd]/g, "");
  return LOG_LINE.test(start) ? new File([file], `${file.name}.log`) : file;
}

/** The server says what the files are together.
 * @param {File[]} files @param {File[]} dumps @param {Model | null} open The model on screen. @returns {Promise<Model>} */
export async function uploadFiles(files, dumps, open) {
  const isBarePte = open?.stages.every(({ parent, holds }) => !parent && holds?.includes("instructions"));
  const route = isBarePte && files.length === 1 ? `/${open?.id}/origin` : "";
  const form = new FormData();
  // Of two builds the first is the old one, and a drop has no order of its own.
  const inOrder =
    files.length === 2 && !dumps.length ? files.toSorted((a, b) => a.lastModified - b.lastModified) : files;
  for (const file of await forEach(inOrder, async (it) => (dumps.includes(it) ? it : sliced(it))))
    form.append("file", file);
  return call(`api/models${route}`, { method: "POST", body: form });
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
