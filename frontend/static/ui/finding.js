// One finding as a card: its sentence, its lines and what to try.
import { lineKey, placeText } from "../graph/format.js";
import { button, el } from "./dom.js";
import { markedCode, OR_BELOW } from "./expression.js";
import { breakable, withCode } from "./parts.js";

/** @import { Finding, SourceLine } from "../../schema" */
/** @import { Child } from "./dom.js" */

/** @param {SourceLine} line @param {(line: SourceLine) => void} choose @param {string} key */
function lineButton(line, choose, key) {
  const { module, caller } = line;
  const content = [
    el("span", { class: "place" }, placeText(line)),
    markedCode(line),
    module && el("span", { class: "muted", title: module }, `in ${module}`),
    caller && el("span", { class: "muted", title: caller.code }, `from your ${placeText(caller)}`),
  ];
  const attributes = { class: "finding-line", title: lineKey(line), "data-key": `${key} ${lineKey(line)}` };
  return button(content, () => choose(line), attributes);
}

/** A closed card holds back its advice and all but its first line.
 * @param {Finding} finding
 * @param {{ key: string, isOpen: boolean, isPicked: boolean, label?: Child, choose: (line?: SourceLine) => void }} how */
export function findingCard({ kind, text, advice, lines, nodes }, { key, isOpen, isPicked, label, choose }) {
  const sentence = [label, el("span", {}, breakable(text))];
  const shown = isOpen ? lines : lines.slice(0, 1);
  return el(
    "li",
    { class: isPicked ? "finding picked" : "finding", "data-kind": kind },
    nodes.length || lines.length
      ? button(sentence, () => choose(), { class: "sentence", "data-key": key, "aria-current": isPicked && "true" })
      : el("p", { class: "sentence" }, sentence),
    shown.map((line) => lineButton(line, choose, key)),
    isOpen && lines.some(({ or_below }) => or_below) && el("p", { class: "advice muted" }, OR_BELOW),
    isOpen && advice && el("p", { class: "advice" }, el("strong", {}, "Try: "), withCode(advice)),
  );
}
