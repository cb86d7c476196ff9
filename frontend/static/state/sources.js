// The text of whole source files: those that a recording holds, and those that the user drops, which are never sent.
import { shortFile } from "../graph/format.js";

/** @import { Sources } from "../../schema" */

/** As Python counts them. @param {string} text */
export const linesIn = (text) => text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/);

export class SourceTexts {
  /** @type {Map<string, string[]>} The lines of each file, by its name in links. */
  files = new Map();
  failure = "";
  /** Whether the recording's files are still to come. */
  loading;
  #asked = false;
  #fetch;
  #arrived;

  /** @param {(route: string) => Promise<any>} fetch @param {boolean} recorded @param {() => void} arrived */
  constructor(fetch, recorded, arrived) {
    this.#fetch = fetch;
    this.#arrived = arrived;
    this.recorded = recorded;
    this.loading = recorded;
  }

  /** Downloads the recording's files, once. */
  async load() {
    if (this.#asked || !this.recorded) return;
    this.#asked = true;
    try {
      /** @type {Sources} */
      const { files } = await this.#fetch("sources");
      for (const [file, text] of Object.entries(files)) this.files.set(shortFile(file), linesIn(text));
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
