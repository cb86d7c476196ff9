// Hands the user a file.
import { el, showError } from "./dom.js";

/** @param {string} name @param {string} ending @param {() => Blob | Promise<Blob>} make */
export async function save(name, ending, make) {
  try {
    const href = URL.createObjectURL(await make());
    el("a", { href, download: name.replace(/\.pt2$/, "") + ending }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showError(error);
  }
}
