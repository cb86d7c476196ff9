// A profile on the nodes of any stage. Time that several nodes share is marked as shared, never divided.
import { keepEach } from "../../graph/memo.js";
import { append } from "../../graph/stage.js";
import { DELEGATE, GETITEM, isOp } from "../../graph/targets.js";
import { overlayOf } from "../../state/profiles.js";
import { msText } from "./rows.js";

/** @import { Profile } from "../../../schema" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { Documents } from "../../state/documents.js" */
/** @import { Overlay } from "../../ui/feature.js" */
/** @typedef {{ ms: number, ids: string[] }} Piece */

/** @param {Stage} stage @param {Profile} profile @param {Documents} documents @param {number} _version */
function place(stage, profile, { ancestry, stages }, _version) {
  /** @type {Map<string, Piece[]>} */
  const pieces = new Map();
  let total = 0;
  for (const method of profile.methods) {
    const home = stages.get(method.stage);
    if (!home) continue;
    const across = ancestry.crossing(home, stage);
    let isHere = false;
    for (const call of method.instructions) {
      const placed = call.inside.filter(({ nodes }) => nodes.length);
      const rest = Math.max(0, call.ms - placed.reduce((sum, { ms }) => sum + ms, 0));
      for (const { ms, nodes } of [...placed, { ms: rest, nodes: call.nodes }]) {
        const found = [...new Set(home === stage ? nodes : nodes.flatMap(across))].map((id) => stage.node(id));
        // What is left of a partition whose ops were timed is no op's.
        const isRest = nodes === call.nodes && placed.length > 0;
        const ops = found.filter((it) => (isRest ? it.target === DELEGATE : isOp(it) && it.target !== GETITEM));
        const piece = { ms, ids: ops.map(({ id }) => id) };
        for (const id of piece.ids) append(pieces, id, piece);
        isHere ||= ops.length > 0;
      }
    }
    if (isHere) total += method.ms;
  }
  return { pieces, total };
}

const placed = keepEach(place);

/** @param {Iterable<Piece>} pieces */
const sum = (pieces) => [...pieces].reduce((total, { ms }) => total + ms, 0);

/** @param {Documents} documents @param {string} id @param {Profile} profile @returns {Overlay} */
export function timeOverlay(documents, id, profile) {
  return {
    id: overlayOf(id),
    title: documents.profiles.size > 1 ? `Time (${profile.title})` : "Time",
    legend: [
      ["blue", "under 1% of the run"],
      ["amber", "up to 10%"],
      ["red", "over 10%"],
      ["neutral", "shared with other nodes"],
    ],
    painter(stage) {
      const { pieces, total } = placed(stage, profile, documents, documents.version);
      return {
        paint(node) {
          const all = pieces.get(node.id);
          if (!all) return null;
          if (all.some(({ ids }) => ids.length > 1)) return { tone: "neutral", text: `≤ ${msText(sum(all))} ms` };
          const share = sum(all) / total;
          return { tone: share > 0.1 ? "red" : share >= 0.01 ? "amber" : "blue", text: `${msText(sum(all))} ms` };
        },
        sum(nodes) {
          const inside = new Set(nodes.map((node) => node.id));
          const touching = new Set(nodes.flatMap((node) => pieces.get(node.id) ?? []));
          const isWhole = [...touching].every(({ ids }) => ids.every((one) => inside.has(one)));
          return touching.size ? `${isWhole ? "Σ" : "≤"} ${msText(sum(touching))} ms` : "";
        },
      };
    },
  };
}
