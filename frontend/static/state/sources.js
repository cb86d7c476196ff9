// The text of source files: what a recording holds, and whole files from this machine, which are never sent.
import { shortFile } from "../graph/files.js";

/** @import { SourceFile, Sources } from "../../schema" */

/** As Python counts them. @param {string} text */
export const linesIn = (text) => text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/);

export class SourceTexts {
  /** @type {Map<string, string[]>} The lines of each file, by its name in links. */
  files = new Map();
  /** @type {Map<string, SourceFile>} */
  recorded = new Map();
  /** @type {Set<string>} Those that are no longer as they were recorded. */
  changed = new Set();
  /** @type {Set<string>} Those that came whole from the server or with a saved page. */
  served = new Set();
  failure = "";
  /** Whether the recording's files are still to come. */
  loading;
  #asked;
  #fetch;
  #arrived;

  /** @param {(route: string) => Promise<any>} fetch @param {boolean} isStored @param {() => void} arrived */
  constructor(fetch, isStored, arrived) {
    this.#fetch = fetch;
    this.#arrived = arrived;
    this.isStored = isStored;
    this.#asked = !isStored;
    this.loading = isStored;
  }

  /** Downloads the recording's files, once. */
  async load() {
    if (this.#asked) return;
    this.#asked = true;
    try {
      /** @type {Sources} */
      const { files, recorded = {}, changed } = await this.#fetch("sources");
      // `fromnode run` puts them beside its page, so that the page can be passed on without them.
      const local = /** @type {Record<string, string>} */ (Reflect.get(globalThis, "localFiles"));
      for (const [file, text] of Object.entries({ ...local, ...files })) this.files.set(shortFile(file), linesIn(text));
      this.recorded = new Map(Object.entries(recorded));
      this.changed = new Set(changed);
      this.served = new Set(Object.keys(files).map(shortFile));
    } catch (error) {
      this.failure = /** @type {Error} */ (error).message;
    }
    this.loading = false;
    this.#arrived();
  }

  retry() {
    [this.#asked, this.loading, this.failure] = [false, true, ""];
    this.#arrived();
  }
}
