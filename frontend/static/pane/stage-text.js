// A stage as text, one line for each node.
import { placeText } from "../graph/format.js";
import { keepLast } from "../graph/memo.js";
import { plainText, printed } from "../graph/printed.js";
import { isOp } from "../graph/targets.js";
import { nodePick } from "../state/link.js";
import { el } from "../ui/dom.js";
import { codeOf, hueOf, Listing } from "./listing.js";
import { markOf } from "./scene.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Owners } from "../state/open.js" */
/** @import { Side } from "../state/store.js" */
/** @import { Traced } from "../state/trace.js" */
/** @import { Face } from "./curves.js" */
/** @import { Paint, Painter } from "./scene.js" */

/**
 * What a pane shows in place of a graph.
 * @typedef {object} TextView
 * @property {Stage} stage
 * @property {HTMLElement} element
 * @property {(painter: Painter | null) => void} mark Brings it in line with the view.
 * @property {(ids: string[], height?: number, stay?: boolean) => number | undefined} reveal Gives the height at which
 *   the first of the nodes then is. With `stay`, it does not scroll if one is in sight.
 * @property {() => string | undefined} middle The node in the middle of the viewport.
 * @property {() => Face} face
 * @property {() => string} whole All of its text.
 */
/** @typedef {{ hover: (ids: string[]) => void, scrolled: () => void }} TextEvents */

/** @param {Paint | null | undefined} paint */
function paintCell(paint) {
  if (!paint) return el("span", { class: "painted" });
  return el("span", { class: `painted tone-${paint.tone}` }, paint.text, el("span", { class: "swatch" }));
}

/** @param {Pick<Owners, "store" | "shown">} owners @param {Side} side @param {Stage} stage
 * @param {TextEvents} events @returns {TextView} */
export function createStageText({ store, shown }, side, stage, { hover, scrolled }) {
  const listed = keepLast((/** @type {Traced | null} */ focus) => {
    const nodes = focus ? stage.nodes.filter(({ id }) => markOf(focus, id) !== "plain") : stage.nodes;
    return { nodes, rows: focus ? new Map(nodes.map(({ id }, row) => [id, row])) : stage.dataflow.index };
  });
  let { nodes, rows } = listed(null);
  let isNew = true;
  const listing = new Listing(`${stage.title} as text`, {
    tap: (row, { shiftKey }) => store.pick([nodePick(stage.id, nodes[row].id)], { add: shiftKey, from: side }),
    hover: (row) => hover(nodes[row] ? [nodes[row].id] : []),
    scrolled,
  });

  /** @param {Painter | null} painter */
  function mark(painter) {
    const [traced, hits] = [shown.trace().sides[side], shown.hits(stage)];
    ({ nodes, rows } = listed(
      store.view.focus && traced && traced.picked.size + traced.counterpart.size ? traced : null,
    ));
    listing.show(nodes.length, (row) => {
      const node = nodes[row];
      const line = isOp(node) ? stage.place(node).lead : undefined;
      const paint = painter?.paint(node);
      const own = traced?.picked.has(node.id) ? "picked" : traced?.counterpart.has(node.id) && "counterpart";
      const classes = ["row", own, line && hueOf(line.line), hits.has(node.id) && "found"];
      return el(
        "div",
        { class: classes.filter(Boolean).join(" "), "data-node": node.id },
        el(
          "span",
          { class: "gutter", title: line && placeText(line) },
          el("span", { class: "line-number" }, line && String(line.line)),
          painter && paintCell(paint),
        ),
        codeOf(printed(stage, node)),
      );
    });
    // Hundreds of weights can stand before the first op.
    if (isNew) listing.scrollTo(nodes.findIndex(isOp), 60);
    isNew = false;
  }

  /** @type {TextView["reveal"]} */
  function reveal(ids, height, stay) {
    const wanted = ids.flatMap((id) => rows.get(id) ?? []).sort((a, b) => a - b);
    const seen = stay ? wanted.find((row) => listing.sees(row)) : undefined;
    const first = seen ?? wanted.find((row) => isOp(nodes[row])) ?? wanted[0];
    if (first === undefined) return undefined;
    if (seen === undefined) listing.scrollTo(first, height);
    listing.revealMarks(first);
    return listing.heightOf(first);
  }

  return {
    stage,
    element: listing.element,
    mark,
    reveal,
    middle: () => nodes[listing.middle]?.id,
    face: () => listing.face((id) => rows.get(id)),
    whole: () => nodes.map((node) => `${plainText(printed(stage, node))}\n`).join(""),
  };
}
