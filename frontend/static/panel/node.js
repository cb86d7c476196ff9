// The Node tab: everything that is known of the selection.
import { button, el } from "../dom.js";
import { counted, opName, placeText, shortFile, stateName } from "../graph/format.js";
import { prefixOf } from "../graph/stage.js";
import { twinIn } from "../pane/timeline.js";
import { lineKey } from "../viewer/trace.js";
import { SIDES } from "../viewer/viewer.js";
import { chainTree } from "./chain.js";
import { secondExport } from "./differences.js";
import { became, cameFrom } from "./origin.js";
import { facts, list, nodeButton, remark, section } from "./parts.js";

/** @import { Frame, Node } from "../../schema" */
/** @import { Child } from "../dom.js" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Feature } from "../viewer/features.js" */
/** @import { Viewer } from "../viewer/viewer.js" */

/** @param {Viewer} viewer @param {Stage} stage @param {Node} node @param {string} text @returns {Child[]} */
function argumentText(viewer, stage, node, text) {
  return text.split(/(%[\p{L}\p{N}_]+)/u).map((part) => {
    const id = prefixOf(node.id) + part.slice(1);
    return part[0] === "%" && node.inputs.includes(id) ? nodeButton(viewer, stage, id, part.slice(1)) : part;
  });
}

/** @param {Viewer} viewer @param {Frame} frame */
function frameBlock(viewer, frame) {
  const pick = () => viewer.pick([{ kind: "line", value: lineKey(frame) }]);
  return el(
    "div",
    { class: frame.internal ? "frame internal" : "frame" },
    button(placeText(frame), pick, { class: "link mono", title: `${shortFile(frame.file)}: select this line's nodes` }),
    el("span", { class: "muted" }, ` in ${frame.function}`),
    frame.code && el("code", {}, frame.code),
  );
}

/** @param {Viewer} viewer @param {Stage} stage @param {Node} node */
function sourceSection(viewer, stage, node) {
  const line = stage.sourceLine(node);
  if (!line) return node.op.startsWith("call_") && section("Source", remark("This node has no stack trace."));
  const frames = stage.frames(node);
  const summary = el("summary", {}, `Stack trace (${counted(frames.length, "frame")})`);
  return section(
    "Source",
    frameBlock(viewer, line),
    el(
      "details",
      {},
      summary,
      frames.map((frame) => frameBlock(viewer, frame)),
    ),
  );
}

/** @param {Viewer} viewer @param {Stage} stage @param {Node} node @returns {Child[]} */
function oneNode(viewer, stage, node) {
  const handle = viewer.ancestry.handle(stage, node);
  const devices = [...new Set(node.values.flatMap((index) => stage.graph.values[index].device ?? []))];
  const kind = node.scope === undefined ? "" : stage.graph.modules[node.scope].type.split(".").pop();
  const isState = node.op === "placeholder" && node.role !== "input";
  const passes = viewer.stages.get("passes");
  const history = (passes && twinIn(stage, node.id, passes)) ?? node;
  const users = stage.users.get(node.id) ?? [];
  return [
    el(
      "header",
      {},
      el("h2", { class: "mono" }, node.op.startsWith("call_") ? node.target : opName(node)),
      el("div", {}, el("span", { class: "mono" }, node.id), el("span", { class: "tag" }, stage.title)),
    ),
    facts([
      ["Result", stage.typeText(node) && el("span", { class: "mono" }, stage.typeText(node))],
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
      ["Created by", history?.created_by],
      ["Rewritten by", history?.rewritten_by?.join(", ")],
      ["Stack lost in", history?.stack_lost_by],
      ["Not delegated", node.not_delegated],
      ["Debug handle", handle !== undefined && (handle ? String(handle) : "0 (nothing lowered carries it)")],
    ]),
    ...cameFrom(viewer, stage, node),
    ...became(viewer, stage, node),
    sourceSection(viewer, stage, node),
    (node.sources.length > 0 || Boolean(stage.graph.parent)) && section("from_node", chainTree(viewer, stage, node)),
    node.args.length > 0 &&
      section(
        "Arguments",
        facts(
          node.args.map(([name, text], index) => [
            name || String(index),
            el("span", { class: "mono" }, argumentText(viewer, stage, node, text)),
          ]),
        ),
      ),
    users.length > 0 &&
      section(
        "Used by",
        list(users, (id) => [nodeButton(viewer, stage, id)]),
      ),
  ];
}

/** @param {Viewer} viewer @returns {Child[]} */
function manyNodes(viewer) {
  const { picked, sides } = viewer.trace();
  const [only, ...others] = viewer.view.picks;
  const what =
    others.length || only.kind === "row" ? "" : only.kind === "module" ? only.value.replace(/^[^:]*:/, "") : only.value;
  const sections = SIDES.map((side) => {
    const [stage, traced] = [viewer.stageOf(side), sides[side]];
    if (!stage || !traced) return null;
    const ids = [...new Set([...traced.picked, ...traced.counterpart])];
    return section(
      `${counted(ids.length, "node")} in ${stage.title}`,
      list(ids, (id) => [nodeButton(viewer, stage, id)]),
    );
  });
  return [
    el("header", {}, el("h2", {}, `${counted(picked.length, "node")} selected`), el("div", { class: "mono" }, what)),
    ...sections,
  ];
}

/** @param {Viewer} viewer @returns {Child[]} */
function nothing(viewer) {
  /** @param {string} kind @param {string} meaning */
  const key = (kind, meaning) => el("li", {}, el("span", { class: `swatch ${kind}` }), meaning);
  return [
    el("header", {}, el("h2", {}, "Click a node")),
    remark("Its counterparts in the other pane, its source line and its from_node chain appear here."),
    el(
      "ul",
      { class: "plain key" },
      key("picked", "Selected"),
      key(
        "counterpart",
        secondExport(viewer) ? "Its match in the other export" : "Provenance: came from it, or became it",
      ),
      key("upstream", "Dataflow: feeds it"),
      key("downstream", "Dataflow: is fed by it"),
    ),
    remark("Drag or scroll to pan, and pinch or Ctrl+scroll to zoom. The + on a module opens it. Press ? for keys."),
  ];
}

/** @type {Feature} */
export const nodeFeature = {
  id: "node",
  title: "Node",
  tab(viewer) {
    const { picked } = viewer.trace();
    if (picked.length === 1) return oneNode(viewer, picked[0][0], picked[0][0].node(picked[0][1]));
    return picked.length ? manyNodes(viewer) : nothing(viewer);
  },
};
