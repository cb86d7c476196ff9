// A node's recursive NodeSource tree.

import { disputesBehind } from "../../graph/conflicts.js";
import { nodePick } from "../../state/link.js";
import { button, el } from "../../ui/dom.js";
import { remark } from "../../ui/parts.js";
import { rawWords, stepWords } from "./wording.js";

/** @import { Node } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { ViewStore } from "../../state/store.js" */

const MOST_PICKED = 50;

/** The end of the last branch, which is what decides the debug handle. @param {Stage} stage @param {Node} node */
function greatestAncestor({ graph }, node) {
  let index = node.sources[node.sources.length - 1];
  while (graph.sources[index].parents.length) index = graph.sources[index].parents.at(-1) ?? 0;
  return index;
}

/** @param {Stage} stage @param {number} index @returns {string[]} the ops whose chain holds an entry */
function nodesThrough({ graph, nodes }, index) {
  /** @type {boolean[]} */
  const holds = [];
  for (const { parents } of graph.sources)
    holds.push(holds.length === index || parents.some((parent) => holds[parent]));
  return nodes.filter(({ signature, sources }) => !signature && sources.some((at) => holds[at])).map(({ id }) => id);
}

/** @param {Stage} stage @param {Node} node */
function withoutChain(stage, node) {
  const kinds = [...new Set(stage.linksByNode.get(node.id)?.map(({ evidence }) => evidence))];
  const how = kinds.length && !stage.graph.matches ? ` Its link rests on other evidence: ${kinds.join(", ")}.` : "";
  return remark(`This node has no from_node chain of its own.${how}`);
}

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @returns {Child[]} */
export function chainTree(store, ancestry, stage, node) {
  if (!node.sources.length) return [withoutChain(stage, node)];
  const greatest = greatestAncestor(stage, node);
  const disputes = disputesBehind(ancestry, stage, node.id);
  const seen = new Set();
  let misleads = false;

  /** @param {number} index @param {string} later The target of what was made from it. @param {boolean} branched
   * @param {boolean} [astray] An overruled entry leads to this one. @returns {HTMLElement[]} */
  function entry(index, later, branched, astray = false) {
    const source = stage.graph.sources[index];
    const overruled = disputes.some(({ earlier, named }) => earlier.id === source.stage && named === source.node);
    const isGreatest = index === greatest && !overruled && !astray;
    misleads ||= overruled;
    const home = ancestry.stages.get(source.stage ?? "");
    const again = seen.has(index) && source.parents.length > 0;
    seen.add(index);
    const picks = () =>
      home && source.node
        ? [nodePick(home.id, source.node)]
        : nodesThrough(stage, index)
            .slice(0, MOST_PICKED)
            .map((id) => nodePick(stage.id, id));
    const title = home
      ? `Select this node of ${home.title}`
      : "This graph was not kept. Select the nodes made from it.";
    const row = el(
      "div",
      { class: isGreatest ? "entry greatest" : "entry" },
      el("div", { class: "muted" }, stepWords(later, source)),
      button(source.name || "(no node)", () => store.pick(picks()), { class: "link mono", title }),
      home && el("span", { class: "tag" }, home.title),
      isGreatest && el("span", { class: "tag strong" }, "greatest ancestor"),
      overruled && el("span", { class: "tag alarm" }, "not its origin"),
      el("div", { class: "mono muted" }, source.target),
      again && el("div", { class: "muted" }, "continues as above"),
    );
    const parents = again
      ? []
      : source.parents.flatMap((parent) =>
          entry(parent, source.target, source.parents.length > 1, astray || overruled),
        );
    // Only a fork is indented, so that a long straight chain stays readable.
    return branched
      ? [el("li", {}, el("ul", { class: "chain fork" }, el("li", {}, row), parents))]
      : [el("li", {}, row), ...parents];
  }

  const tree = el(
    "ul",
    { class: "chain" },
    node.sources.flatMap((index) => entry(index, node.target, node.sources.length > 1)),
  );
  const lines = [...seen].map((index) => {
    const source = stage.graph.sources[index];
    return el(
      "li",
      { class: "mono" },
      `${source.name} (${source.target}), graph ${source.graph_id}: ${rawWords(source)}`,
    );
  });
  const raw = el("details", { class: "raw" }, el("summary", {}, "Raw NodeSource"), el("ol", {}, lines));
  if (misleads)
    return [
      el("p", { class: "muted opening" }, "This chain came with another node's metadata, and misleads."),
      tree,
      raw,
    ];
  const trusted = !node.signature || stage.linksByNode.get(node.id)?.some(({ evidence }) => evidence === "from_node");
  if (trusted) return [tree, raw];
  const why = remark(
    "Tracing copies a neighbour's chain onto inputs and outputs, so fromnode links them by signature.",
  );
  return [why, el("details", {}, el("summary", {}, "Show it anyway"), tree, raw)];
}
