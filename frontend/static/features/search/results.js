// The list of what a search found.
import { counted, overloadName, placeText, stateName } from "../../graph/format.js";
import { instructionIn } from "../../graph/search.js";
import { nodePick } from "../../state/link.js";
import { button, el } from "../../ui/dom.js";
import { remark, section } from "../../ui/parts.js";

/** @import { Stage } from "../../graph/stage.js" */
/** @import { Owners } from "../../state/open.js" */

const MOST_LISTED = 40;

/** The stages on screen and, for an instruction's number, the program wherever it is.
 * @param {Pick<Owners, "store" | "shown">} owners */
export function searchedStages({ store, shown }) {
  const program = instructionIn(store.view.search) === undefined ? undefined : shown.holder("instructions");
  return program ? [program] : shown.stages();
}

/** @param {Owners} owners @param {Stage} stage @param {string} id */
function result({ store }, stage, id) {
  const [node, pick] = [stage.node(id), nodePick(stage.id, id)];
  const line = stage.place(node).lead;
  const isWeight = node.op === "placeholder" && node.signature && node.role !== "input";
  const isInBlob = stage.graph.program && node.instruction === undefined && node.op === "call_function";
  const name = isWeight ? stateName(node) : isInBlob ? overloadName(node) : stage.label(id);
  const content = [
    el("span", {}, el("strong", {}, name), el("span", { class: "muted" }, ` ${stage.typeText(node)}`)),
    !isWeight && el("span", { class: "muted" }, node.module || (line && placeText(line))),
  ];
  const isPicked = store.view.picks.some(({ value }) => value === pick.value);
  return button(content, ({ shiftKey }) => store.pick([pick], { add: shiftKey }), {
    class: isPicked ? "result picked" : "result",
    title: [node.target, node.module, line && placeText(line)].filter(Boolean).join("\n"),
    "data-key": `result ${pick.value}`,
  });
}

/** @param {Owners} owners */
export function resultList(owners) {
  const { store, shown } = owners;
  const sections = searchedStages(owners).flatMap((stage) => {
    const ids = [...shown.hits(stage)];
    // The list keeps up with whoever steps past its end.
    const at = ids.findIndex((id) => nodePick(stage.id, id).value === store.view.picks[0]?.value);
    const from = Math.floor(Math.max(0, at) / MOST_LISTED) * MOST_LISTED;
    const listed = ids.slice(from, from + MOST_LISTED);
    const part = `These are ${from + 1} to ${from + listed.length}. Add a word, or step on with Enter.`;
    const rows = listed.map((id) => result(owners, stage, id));
    const title = `${counted(ids.length, "node")} in ${stage.title}`;
    return ids.length ? section(title, rows, ids.length > MOST_LISTED && remark(part)) : [];
  });
  if (sections.length) return sections;
  const isInstruction = instructionIn(store.view.search) !== undefined;
  const program = shown.holder("instructions")?.graph.program;
  const noInstruction = program
    ? `This method has ${counted(program.instructions, "instruction")}, counted from 0.`
    : "Only a .pte, or the recording that wrote one, numbers its instructions.";
  const noMatch =
    "Every word must match a name, op, module, shape, dtype or file. If this is an error message, press Enter.";
  return [el("h2", {}, "Nothing found"), remark(isInstruction ? noInstruction : noMatch)];
}
