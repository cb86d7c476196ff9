// A chain entry in the user's words. torch's own are under "Raw NodeSource".

/** @import { Source } from "../../../schema" */

// These only run a graph again, to trace it.
const RETRACING = /^(?:Interpreter_|ExportedProgram\.module\(\)$)/;
const DECOMPOSING = "Interpreter_PropagateUnbackedSymInts";

/** @param {string} target */
const stem = (target) => /aten\.(\w+?)(?:_copy)?\./.exec(target)?.[1];

/** How a node came from a chain entry. @param {string} target The node's own. @param {Source} source */
export function stepWords(target, { action, pass_name: pass, target: earlier }) {
  const [own, theirs] = [stem(target), stem(earlier)];
  const differs = own && theirs && own !== theirs;
  if (action.includes("replace")) return pass ? `${pass} put it in place of` : "in place of";
  if (pass && !RETRACING.test(pass)) return `made by ${pass} from`;
  return !differs ? "traced from" : pass === DECOMPOSING ? "decomposed from" : "rewritten from";
}

/** @param {Source} source */
export const rawWords = ({ action, pass_name: pass }) =>
  [action.join("+"), pass].filter(Boolean).join(" by ") || "pass not recorded";
