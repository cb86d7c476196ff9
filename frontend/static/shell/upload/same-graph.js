// Tells the user that a dropped file opened a model which bears another file's name.
import { toast } from "../../ui/dom.js";

/** @import { Model } from "../../../schema" */

const KEY = "fromnode dropped";

/** Kept for the tab, since the model may open on a new page. A browser may refuse all storage.
 * @template T @param {(storage: Storage) => T} use */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch (error) {
    if (error instanceof DOMException) return null;
    throw error;
  }
}

/** @param {File[]} files @param {Model} model */
export function rememberDrop(files, { id, name }) {
  const names = files.map((file) => file.name);
  const ownNames = [names.join(" and "), names.toReversed().join(" and "), names.toSorted().join(" and ")];
  if (ownNames.includes(name) || name.startsWith(`${names[0]}: `)) return;
  withStorage((storage) => storage.setItem(`${KEY} ${id}`, ownNames[0]));
}

/** @param {Model} model */
export function explainOtherName({ id, name, numbers }) {
  const dropped = withStorage((storage) => storage.getItem(`${KEY} ${id}`));
  if (dropped === null) return;
  sessionStorage.removeItem(`${KEY} ${id}`);
  const same = `The graph of ${dropped} was already here, as ${name}.`;
  if (numbers.length) toast(`${same} Its numbers were added before, and may be of other weights.`, "lasting");
  else toast(same);
}
