// The median run of one method from left to right: its instructions, and under them the ops inside each partition.
import { placeText } from "../../graph/format.js";
import { svg } from "../../ui/dom.js";
import { callPick, msText, shortOp } from "./rows.js";

/** @import { MethodTime } from "../../../schema" */
/** @import { ViewStore } from "../../state/store.js" */

const [WIDTH, LANE, GAP] = [320, 20, 2];
const NARROWEST = 0.25;

/** @param {ViewStore} store @param {MethodTime} method @param {number} longest The ms of the whole width.
 * @param {string} label @param {Set<string>} selected The selected nodes of the method's stage. */
export function timeline(store, method, longest, label, selected) {
  const scale = WIDTH / (longest || 1);
  const lanes = method.instructions.some(({ inside }) => inside.length) ? 2 : 1;
  const drawnTo = [-1, -1];
  const bars = method.timeline.flatMap((span) => {
    const [at, inner, start, ms] = /** @type {number[]} */ (span);
    const call = method.instructions[at];
    const op = inner < 0 ? call : call.inside[inner];
    const [lane, x, width] = [inner < 0 ? 0 : 1, start * scale, Math.max(NARROWEST, ms * scale)];
    const isPicked = op.nodes.some((id) => selected.has(id));
    // A long run has many more events than pixels.
    if (x + width < drawnTo[lane] + NARROWEST && !isPicked) return [];
    drawnTo[lane] = x + width;
    const kind = isPicked ? "picked" : call.delegated ? "delegated" : "kernel";
    const name = `${call.instruction} ${shortOp(op.op)}${op.line ? `, ${placeText(op.line)}` : ""}`;
    return svg(
      "rect",
      {
        class: `span ${kind}${width > 2 ? " wide" : ""}`,
        x,
        y: lane * (LANE + GAP),
        width: isPicked ? Math.max(1.5, width) : width,
        height: LANE,
        onclick: () => store.pick([callPick(method, call, inner)]),
      },
      svg("title", {}, `${name}: ${msText(ms)} ms`),
    );
  });
  return svg(
    "svg",
    {
      class: "plot",
      viewBox: `0 -15 ${WIDTH} ${lanes * (LANE + GAP) + 17}`,
      role: "img",
      "aria-label": `Timeline of ${label}`,
    },
    svg("text", { y: -5 }, label),
    svg("text", { x: WIDTH, y: -5, "text-anchor": "end" }, `${msText(method.ms)} ms`),
    bars,
  );
}
