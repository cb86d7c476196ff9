// What each kind of evidence means, in the user's words.
import { el } from "../../ui/dom.js";

/** @import { Link } from "../../../schema" */
/** @import { Stage } from "../../graph/stage.js" */

/** @type {Record<Link["evidence"] | "match", string>} */
const MEANINGS = {
  from_node: "The later node's from_node chain reaches the earlier one.",
  signature: "Both stand at the same place in the graph's signature.",
  observed: "fromnode saw one being made from the other, or left as it was.",
  handle: "Both carry the same debug handle, and no other earlier op does.",
  root: "Both chains end at the same node of an earlier graph, and no other earlier op's does.",
  serves: "It converts that op's input or result.",
  emitted: "fromnode saw ExecuTorch write this part of the .pte while its emitter was at that node.",
  unpacks: "torch wrote the getitem afresh, with no metadata. It comes from the op whose result it unpacks.",
  stack: "The later node has the stack trace of the earlier one, which is an input of the op that its chain names.",
  match: "The two look alike in module, op and order. This is not provenance.",
};
const ROOT_ACROSS_FILES =
  "Across two files: the root of the chain has that node's name and op, and their module and shape agree.";
const SERVES_IN_A_PROGRAM =
  "It is a weight that the backend packed for that op, or writes its result back to a buffer.";
/** The kinds that a torch user knows, or that the section's title explains. */
const FAMILIAR = ["from_node", "signature", "match"];

/** Only a quantized file that is paired with its float one lists what was folded.
 * @param {Stage} later @param {Link["evidence"]} evidence */
function meaning({ graph }, evidence) {
  if (evidence === "serves" && graph.program) return SERVES_IN_A_PROGRAM;
  return evidence === "root" && graph.folded ? ROOT_ACROSS_FILES : MEANINGS[evidence];
}

/** @param {Stage} later the stage that holds the link @param {Link} link */
export const evidenceTag = (later, { evidence }) =>
  el("span", { class: "tag evidence", title: meaning(later, evidence) }, evidence);

/** A sentence for each unfamiliar kind of evidence among the links. @param {Stage} later @param {Link[]} links */
export function evidenceNotes(later, links) {
  return [...new Set(links.map(({ evidence }) => evidence))]
    .filter((evidence) => !FAMILIAR.includes(evidence))
    .map((evidence) => el("p", { class: "muted footnote" }, el("em", {}, evidence), `: ${meaning(later, evidence)}`));
}
