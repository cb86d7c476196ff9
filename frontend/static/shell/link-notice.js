// Tells the reader of a link which parts of it were dropped.
import { misfits } from "../state/misfits.js";
import { dropToast, toast } from "../ui/dom.js";

/** @import { Owners } from "../state/open.js" */

const MOST_NAMED = 5;
const LEAD = "Part of this link does not fit this model, and was dropped";

/** @param {Owners} owners @param {() => string[]} overlayIds @returns {(parts: string[]) => void} adds to the notice */
export function checkLinks(owners, overlayIds) {
  /** @type {Set<string>} */
  const dropped = new Set();
  let unchecked = false;

  /** @param {string[]} parts */
  function drop(parts) {
    if (parts.every((part) => dropped.has(part))) return;
    for (const part of parts) dropped.add(part);
    const named = [...dropped].slice(0, MOST_NAMED).join(", ");
    const rest = dropped.size > MOST_NAMED ? `, and ${dropped.size - MOST_NAMED} more` : "";
    toast(`${LEAD}: ${named}${rest}.`, "lasting");
  }

  owners.store.subscribe(({ unread }) => {
    if (unread) {
      dropped.clear();
      dropToast(LEAD);
      drop(unread);
      unchecked = true;
    }
    const found = unchecked && misfits(owners, overlayIds());
    if (!found) return;
    unchecked = false;
    drop(found.names);
    if (found.names.length) owners.store.update(found.patch, {});
  });
  return drop;
}
