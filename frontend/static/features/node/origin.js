// Where a node came from and what it became, each link with its evidence.
import { el } from "../../ui/dom.js";
import { list, nodeButton, section } from "../../ui/parts.js";

/** @import { Link, Node } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { ViewStore } from "../../state/store.js" */

/** @type {Record<string, string>} */
const EVIDENCE = {
  from_node: "The from_node chain reaches that node of that graph.",
  signature: "Both stand at the same place in the graph's signature.",
  observed: "fromnode watched the pass make one from the other.",
  handle: "Both carry the same debug handle.",
  root: "Across two files: the root of the chain has that node's name and op, and their module and shape agree.",
  serves: "It converts that op's input or result.",
  match: "The two look alike in module, op and order. This is not provenance.",
};

/** @param {ViewStore} store @param {Stage} stage @param {string} id @param {Link} link @returns {Child[]} */
function linkRow(store, stage, id, { evidence }) {
  const node = stage.node(id);
  return [
    nodeButton(store, stage, id),
    el("span", { class: "tag evidence", title: EVIDENCE[evidence] }, evidence),
    node.op !== "placeholder" && node.op !== "output" && el("div", { class: "mono muted" }, node.target),
  ];
}

/** @param {string} text */
const verdict = (text) => el("p", { class: "verdict" }, text);

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node
 * @returns {Child[]} one section for each earlier stage */
export function cameFrom(store, ancestry, stage, node) {
  const sections = [];
  let ids = [node.id];
  for (const at of ancestry.line(stage)) {
    const parent = ancestry.parent(at);
    if (!parent || !ids.length) break;
    const links = [
      ...new Map(ids.flatMap((id) => at.linksByNode.get(id) ?? []).map((link) => [link.origin, link])).values(),
    ];
    const pass = at.node(ids[0]).created_by;
    const content = links.length
      ? list(links, (link) => linkRow(store, parent, link.origin, link))
      : verdict(at.graph.matches ? "Added" : pass ? `Created by ${pass}` : "Origin unknown");
    // Of a run of passes, only the last hop and the start are worth the room.
    if (!parent.owner || at === stage || !links.length)
      sections.push(section(`${at.graph.matches ? "Match in" : "Came from"} ${parent.title}`, content));
    ids = links.map(({ origin }) => origin);
  }
  return sections;
}

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @param {Stage[]} shown
 * @returns {Child[]} one section for each later stage */
export function became(store, ancestry, stage, node, shown) {
  const children = ancestry.children(stage);
  const leading = shown.flatMap((other) => ancestry.line(other));
  const onScreen = leading.filter((other) => other.graph.parent === stage.id);
  return (onScreen.length ? [...new Set(onScreen)] : children).map((child) => {
    const title = `${child.graph.matches ? "Match" : "Became"} in ${child.title}`;
    const links = child.linksByOrigin.get(node.id);
    if (links)
      return section(
        title,
        list(links, (link) => linkRow(store, child, link.node, link)),
      );
    const owner = ancestry.tracedWith(stage, node, child);
    if (owner && child.graph.folded?.[node.id]) {
      return section(
        title,
        el("p", {}, el("strong", {}, "Folded"), " into the weights of ", nodeButton(store, stage, owner.id)),
      );
    }
    if (owner && !child.graph.matches) {
      const sentence = ["Lowering records it as a part of ", nodeButton(store, stage, owner.id), ", not on its own."];
      return section(title, el("p", {}, sentence));
    }
    if (child.isCode) return section(title, verdict("No kernel names it"));
    const { removed_by: removers } = child.graph;
    return section(title, verdict(Object.hasOwn(removers, node.id) ? `Removed by ${removers[node.id]}` : "Removed"));
  });
}
