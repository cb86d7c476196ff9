// Where a node came from and what it became, each link with its evidence.
import { el } from "../../ui/dom.js";
import { list, nodeButton, section } from "../../ui/parts.js";
import { evidenceNotes, evidenceTag } from "./evidence.js";

/** @import { Link, Node } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { ViewStore } from "../../state/store.js" */

/** @param {ViewStore} store @param {Stage} stage @param {string} id @param {Child} [tag] @returns {Child[]} */
function nodeRow(store, stage, id, tag) {
  const node = stage.node(id);
  return [
    nodeButton(store, stage, id),
    tag,
    node.op !== "placeholder" && node.op !== "output" && el("div", { class: "mono muted" }, node.target),
  ];
}

/** A link further back is another node's, and so is its evidence.
 * @param {ViewStore} store @param {Stage} parent @param {Stage} through @param {Link} link @returns {Child[]} */
function indirectRow(store, parent, through, link) {
  const whose = [nodeButton(store, through, link.node), ` (${through.title}), whose link is`];
  return [
    ...nodeRow(store, parent, link.origin),
    el("div", { class: "muted footnote" }, "Through ", whose, evidenceTag(through, link)),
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
    /** @param {Link} link */
    const row = (link) =>
      at === stage ? nodeRow(store, parent, link.origin, evidenceTag(at, link)) : indirectRow(store, parent, at, link);
    const content = links.length
      ? [list(links, row), ...(at === stage ? evidenceNotes(at, links) : [])]
      : verdict(at.graph.matches ? "Added" : pass ? `Created by ${pass}` : "Origin unknown");
    // Of a run of passes, only the last hop and the start are worth the room.
    if (!parent.owner || at === stage || !links.length)
      sections.push(section(`${at.graph.matches ? "Match in" : "Came from"} ${parent.title}`, content));
    ids = links.map(({ origin }) => origin);
  }
  return sections;
}

/** @param {ViewStore} store @param {Stage} stage @param {string[]} takers */
const packed = (store, stage, takers) => [
  el(
    "p",
    { class: "opening" },
    el("strong", {}, "Packed."),
    " No instruction takes it. The backend keeps its own form of it in the blob, for:",
  ),
  list(takers, (id) => nodeRow(store, stage, id)),
];

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @param {Stage[]} shown
 * @returns {Child[]} a section for a stage on screen that is several stages later */
export function endedAs(store, ancestry, stage, node, shown) {
  return shown.flatMap((later) => {
    if (ancestry.line(later).indexOf(stage) < 2 || later.owner) return [];
    const [ids, takers] = [ancestry.crossing(stage, later)(node.id), ancestry.packedFor(stage, node, later)];
    if (takers.length) return section(`Ends in ${later.title}`, packed(store, stage, takers));
    return ids.length
      ? section(
          `Ends in ${later.title} as`,
          list(ids, (id) => nodeRow(store, later, id)),
        )
      : [];
  });
}

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @param {Stage[]} shown
 * @returns {Child[]} a section for a stage on screen that was lowered apart from this one */
export function sameOrigin(store, ancestry, stage, node, shown) {
  return shown.flatMap((other) => {
    const fork = ancestry.fork(stage, other);
    const ids = fork ? ancestry.crossing(stage, other)(node.id) : [];
    if (!fork || !ids.length) return [];
    const why =
      `${stage.title} and ${other.title} were each made from ${fork.title}. ` +
      "Which of these nodes stands for this one is not known.";
    return section(
      `Same origin in ${other.title}`,
      el("p", { class: "muted opening" }, why),
      list(
        ids.filter((id) => other.node(id).role !== "body"),
        (id) => nodeRow(store, other, id),
      ),
    );
  });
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
    const inlined = ancestry.inlinedAs(stage, node, child);
    if (inlined.length) {
      return section(
        title,
        el("p", { class: "opening" }, el("strong", {}, "Inlined."), " The ops of its body took its place:"),
        list([...new Set([...inlined, ...(links ?? []).map((link) => link.node)])], (id) => nodeRow(store, child, id)),
      );
    }
    if (links) {
      return section(
        title,
        list(links, (link) => nodeRow(store, child, link.node, evidenceTag(child, link))),
        evidenceNotes(child, links),
      );
    }
    const takers = ancestry.packedFor(stage, node, child);
    if (takers.length) return section(title, packed(store, stage, takers));
    const owner = ancestry.tracedWith(stage, node, child);
    if (owner && child.graph.folded?.[node.id]) {
      return section(
        title,
        el("p", {}, el("strong", {}, "Folded"), " into the weights of ", nodeButton(store, stage, owner.id)),
      );
    }
    if (owner && ancestry.inlinedAs(stage, owner, child).length) {
      const sentence = ["It belongs to the region ", nodeButton(store, stage, owner.id), ", which was inlined."];
      return section(title, el("p", {}, sentence));
    }
    if (owner && !child.graph.matches) {
      const sentence = ["Lowering records it as a part of ", nodeButton(store, stage, owner.id), ", not on its own."];
      return section(title, el("p", {}, sentence));
    }
    if (child.isCode) return section(title, verdict("No kernel names it"));
    if (child.graph.derived?.untraced?.includes(node.id)) return section(title, verdict("Not known"));
    const { removed_by: removers } = child.graph;
    return section(title, verdict(Object.hasOwn(removers, node.id) ? `Removed by ${removers[node.id]}` : "Removed"));
  });
}
