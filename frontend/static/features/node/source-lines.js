// The source section of a node's panel: its own line, and its origins' lines marked as theirs.
import { disputesBehind } from "../../graph/conflicts.js";
import { shortFile } from "../../graph/files.js";
import { counted, placeText, sameLine, spanKey } from "../../graph/format.js";
import { isOp } from "../../graph/targets.js";
import { button, el } from "../../ui/dom.js";
import { markedCode, OR_BELOW } from "../../ui/expression.js";
import { list, nodeButton, remark, section } from "../../ui/parts.js";

/** @import { Frame, Node } from "../../../schema" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Child } from "../../ui/dom.js" */

/** @param {ViewStore} store @param {Frame} frame @param {Child[]} [whose] */
function frameBlock(store, frame, whose) {
  const pick = () => store.pick([{ kind: "line", value: spanKey(frame) }]);
  return el(
    "div",
    { class: frame.internal ? "frame internal" : "frame" },
    button(placeText(frame), pick, {
      class: "link mono",
      title: `${shortFile(frame.file)}: select the nodes that this made`,
    }),
    el("span", { class: "muted" }, ` in ${frame.function.split("<locals>.").pop()}`),
    frame.code && markedCode(frame),
    whose && el("div", { class: "muted footnote" }, whose),
  );
}

/** @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @param {Frame} line */
function whoseLine(ancestry, stage, node, line) {
  const copied = disputesBehind(ancestry, stage, node.id).find(({ earlier, named }) =>
    earlier.place(earlier.node(named)).lines.some((theirs) => sameLine(theirs, line)),
  );
  return copied ? `Came with the metadata of ${copied.named}, which is not its origin` : "Its own line";
}

/** The calls that lead into a library, from the nearest frame of the user's project. @param {Frame[]} frames */
function wayFromUser(frames) {
  const authored = frames.filter(({ internal }) => !internal);
  const nearest = authored.findLastIndex(({ library }) => !library);
  return nearest < 0 ? [] : authored.slice(nearest, -1);
}

/** @param {ViewStore} store @param {Ancestry} ancestry @param {Stage} stage @param {Node} node @returns {Child} */
export function sourceSection(store, ancestry, stage, node) {
  const [{ own, origins: theirs, or_below }, frames] = [stage.place(node), stage.frames(node)];
  if (!frames.length && !theirs.length && !isOp(node)) return null;
  const origins =
    theirs.length > 0 &&
    list(theirs, (it) => {
      const home = ancestry.stages.get(it.stage);
      const named = home ? [nodeButton(store, home, it.node), ` (${home.title})`] : [it.node];
      return [frameBlock(store, it.line, ["The line of its origin ", ...named])];
    });
  const lacks = frames.length
    ? "Its stack trace holds only code that torch generated."
    : `This node has no stack trace${theirs.length ? " of its own" : ""}.`;
  const isAmongTheirs = own && theirs.some(({ line }) => spanKey(line) === spanKey(own));
  const way = own?.library ? wayFromUser(frames) : [];
  return section(
    "Source",
    !own && remark(lacks),
    origins,
    own && !isAmongTheirs && frameBlock(store, own, origins ? [whoseLine(ancestry, stage, node, own)] : undefined),
    or_below && remark(OR_BELOW),
    way.length > 0 &&
      el(
        "div",
        { class: "way" },
        remark("The way here from your code:"),
        way.map((frame) => frameBlock(store, frame)),
      ),
    frames.length > 0 &&
      el(
        "details",
        {},
        el("summary", {}, `Stack trace (${counted(frames.length, "frame")})`),
        frames.map((frame) => frameBlock(store, frame)),
      ),
  );
}
