// The Node tab: everything that is known of the selection.

import { bytes } from "../../graph/figures.js";
import { counted, opName, splitKey, stateName } from "../../graph/format.js";
import { twinIn } from "../../graph/twins.js";
import { SIDES } from "../../state/store.js";
import { el } from "../../ui/dom.js";
import { facts, list, nodeButton, remark, section } from "../../ui/parts.js";
import { chainTree } from "./chain.js";
import { conflictNote } from "./conflict.js";
import { became, cameFrom, endedAs, sameOrigin } from "./origin.js";
import { sourceSection } from "./source-lines.js";

/** @import { Node } from "../../../schema" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { Shown } from "../../state/shown.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** An argument's text, with a button wherever it names one of the node's inputs.
 * @param {ViewStore} store @param {Stage} stage @param {Node} node @param {string} text @returns {Child[]} */
function argumentText(store, stage, node, text) {
  // The longest name first, since `add_1` begins with `add`.
  const inputs = node.inputs.map((id) => stage.node(id)).sort((a, b) => b.name.length - a.name.length);
  const [start, ...pieces] = text.split("%");
  const linked = pieces.flatMap((piece) => {
    const input = inputs.find(({ name }) => piece.startsWith(name));
    return input ? [nodeButton(store, stage, input.id, input.name), piece.slice(input.name.length)] : `%${piece}`;
  });
  return [start, ...linked];
}

/** @param {ViewStore} store @param {Documents} documents @param {Stage} stage @param {Node} node
 * @param {Stage[]} onScreen @returns {Child[]} */
function oneNode(store, documents, stage, node, onScreen) {
  const { ancestry } = documents;
  const handle = ancestry.handle(stage, node);
  const devices = [...new Set(node.values.flatMap((index) => stage.graph.values[index].device ?? []))];
  const kind = node.scope === undefined ? "" : stage.graph.modules[node.scope].type.split(".").pop();
  const isState = node.op === "placeholder" && node.role !== "input";
  const history = documents.holding("steps").flatMap((other) => twinIn(stage, node.id, other) ?? [])[0] ?? node;
  const users = stage.users.get(node.id) ?? [];
  const readers = stage.readers.get(node.id) ?? [];
  const size = stage.stored.get(node.id);
  const isBounded = node.values.some((index) => stage.graph.values[index].bounded);
  return [
    el(
      "header",
      {},
      el("h2", { class: "mono" }, node.op.startsWith("call_") ? node.target : opName(node)),
      el(
        "div",
        {},
        el("span", { class: "mono" }, node.instruction === undefined ? node.id : `instruction ${node.instruction}`),
        el("span", { class: "tag" }, stage.title),
      ),
    ),
    facts([
      ["Result", stage.typeText(node) && el("span", { class: "mono" }, stage.typeText(node))],
      ["Size", isBounded && "Dynamic. The shape is its upper bound, for which memory is planned."],
      ["In the file", size !== undefined && bytes(size)],
      ["Device", devices.some((device) => device !== "cpu") && devices.join(", ")],
      ["Kind", !node.op.startsWith("call_") && (node.role === "body" ? "subgraph" : (node.role ?? node.op))],
      ["Held as", isState && el("span", { class: "mono" }, stateName(node))],
      [
        "Module",
        (node.module || kind) && [
          el("span", { class: "mono" }, node.module),
          el("span", { class: "muted" }, ` ${kind}`),
        ],
      ],
      ["Created by", history.created_by],
      ["Rewritten by", history.rewritten_by?.join(", ")],
      ["Stack lost in", history.stack_lost_by],
      ["Not delegated", node.not_delegated],
      ["Debug handle", handle !== undefined && (handle ? String(handle) : "0 (nothing lowered carries it)")],
    ]),
    conflictNote(store, ancestry, stage, node),
    sourceSection(store, ancestry, stage, node),
    ...cameFrom(store, ancestry, stage, node),
    ...became(store, ancestry, stage, node, onScreen),
    ...endedAs(store, ancestry, stage, node, onScreen),
    ...sameOrigin(store, ancestry, stage, node, onScreen),
    (node.sources.length > 0 || (Boolean(stage.graph.parent) && !stage.isCode && !stage.graph.program)) &&
      section("from_node", chainTree(store, ancestry, stage, node)),
    node.args.length > 0 &&
      section(
        "Arguments",
        facts(
          node.args.map(([name, text], index) => [
            name || String(index),
            el("span", { class: "mono" }, argumentText(store, stage, node, text)),
          ]),
        ),
      ),
    readers.length > 0 &&
      section(
        "Writes in place to what these read",
        list(readers, (id) => [nodeButton(store, stage, id)]),
      ),
    users.length > 0 &&
      section(
        "Used by",
        list(users, (id) => [nodeButton(store, stage, id)]),
      ),
  ];
}

/** @param {ViewStore} store @param {Shown} shown @returns {Child[]} */
function manyNodes(store, shown) {
  const { picked, sides } = shown.trace();
  const [only, ...others] = store.view.picks;
  const name = only.kind === "module" ? only.value.replace(/^[^:]*:/, "") : splitKey(only.value)[0];
  const what = others.length || only.kind === "row" ? "" : name;
  const sections = SIDES.map((side) => {
    const [stage, traced] = [shown.stageOf(side), sides[side]];
    if (!stage || !traced) return null;
    const ids = [...new Set([...traced.picked, ...traced.counterpart])];
    return section(
      `${counted(ids.length, "node")} in ${stage.title}`,
      list(ids, (id) => [nodeButton(store, stage, id)]),
    );
  });
  return [
    el("header", {}, el("h2", {}, `${counted(picked.length, "node")} selected`), el("div", { class: "mono" }, what)),
    ...sections,
  ];
}

/** @param {boolean} matched Whether the panes hold two exports. @returns {Child[]} */
function nothing(matched) {
  /** @param {string} kind @param {string} meaning */
  const key = (kind, meaning) => el("li", {}, el("span", { class: `swatch ${kind}` }), meaning);
  return [
    el("header", {}, el("h2", {}, "Click a node")),
    remark("Its counterparts in the other pane, its source line and its from_node chain appear here."),
    el(
      "ul",
      { class: "plain key" },
      key("picked", "Selected"),
      key("counterpart", matched ? "Its match in the other export" : "Provenance: came from it, or became it"),
      key("upstream", "Dataflow: feeds it"),
      key("downstream", "Dataflow: is fed by it"),
    ),
    remark("Drag or scroll to pan, and pinch or Ctrl+scroll to zoom. The + on a module opens it. Press ? for keys."),
  ];
}

/** @type {Feature} */
export const node = {
  start({ store, shown, documents }) {
    function content() {
      const { picked } = shown.trace();
      if (!picked.length) return nothing(documents.holding("matches").length > 0);
      const [[stage, id]] = picked;
      return picked.length > 1
        ? manyNodes(store, shown)
        : oneNode(store, documents, stage, stage.node(id), shown.stages());
    }
    return { tab: { id: "node", title: "Node", content } };
  },
};
