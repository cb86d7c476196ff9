// Tells the user that a dropped file opened a model which bears another file's name.
import { toast } from "../../ui/dom.js";
import { carry, takeCarried } from "./carry.js";

/** @import { Model } from "../../../schema" */

/** @param {File[]} files @param {Model} model */
export function rememberDrop(files, { id, name }) {
  const names = files.map((file) => file.name);
  const ownNames = [names.join(" and "), names.toReversed().join(" and "), names.toSorted().join(" and ")];
  // A recording that was dropped on its .pte is named together with that.
  if (names.length === 1 && name.split(" and ").includes(names[0])) return;
  if (ownNames.includes(name) || name.startsWith(`${names[0]}: `)) return;
  carry(`dropped ${id}`, ownNames[0]);
}

/** @param {Model} model */
export function explainOtherName({ id, name, numbers }) {
  const dropped = takeCarried(`dropped ${id}`);
  if (dropped === null) return;
  const same = `The graph of ${dropped} was already here, as ${name}.`;
  if (numbers.length) toast(`${same} Its numbers were added before, and may be of other weights.`, "lasting");
  else toast(same);
}
