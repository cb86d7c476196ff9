// Says where the evidence for a link disagrees, on each of the nodes that it concerns.
import { disputesIn } from "../../graph/conflicts.js";
import { el } from "../../ui/dom.js";
import { list, nodeButton } from "../../ui/parts.js";

/** @import { Node } from "../../../schema" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { Dispute } from "../../graph/conflicts.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Child } from "../../ui/dom.js" */

/** @param {ViewStore} store @param {Stage} home @param {string} id the node whose panel this is
 * @param {Dispute} dispute @returns {Child[]} */
function sentence(store, home, id, { stage, node, earlier, named, origins, pass }) {
  /** @param {string} other */
  const name = (other) => (earlier === home && other === id ? "this node" : nodeButton(store, earlier, other));
  const subject = stage === home ? ["This node"] : [nodeButton(store, stage, node), ` in ${stage.title}`];
  const names = origins.flatMap((origin, index) => [index > 0 && " and ", name(origin)]);
  // With no pass to blame, nobody watched: the stack trace is what speaks against the chain.
  if (!pass) {
    const truth = names.length ? names : ["another line"];
    return [...subject, " carries the chain of ", name(named), ", but the stack trace of ", ...truth, "."];
  }
  return [
    ...subject,
    " carries the metadata of ",
    name(named),
    ...(names.length ? [", but was seen to come from ", ...names] : [", but was not made from it"]),
    `. It got that metadata in ${pass}.`,
  ];
}

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @returns {Child} */
export function conflictNote(store, ancestry, stage, { id }) {
  const own = disputesIn(ancestry, stage).filter(({ node }) => node === id);
  const later = ancestry
    .children(stage)
    .flatMap((child) => (child.owner ? [] : disputesIn(ancestry, child)))
    .filter(({ named, origins }) => named === id || origins.includes(id));
  const title = "The evidence disagrees";
  return (
    own.length + later.length > 0 &&
    el(
      "section",
      { class: "caution", "data-section": title },
      el("strong", {}, title),
      list([...own, ...later], (dispute) => sentence(store, stage, id, dispute)),
    )
  );
}
