// What a finding selects.
import { lineKey, methodLabel, sameLine } from "../graph/format.js";
import { placesAmong } from "./report.js";

/** @import { NodeRef, SourceLine } from "../../schema" */
/** @import { Owners } from "./open.js" */

/** Those of the method on screen, if it has any. @param {Pick<Owners, "shown" | "documents">} owners @param {NodeRef[]} nodes */
export function placesInMethod({ shown, documents }, nodes) {
  const own = shown.inMethod([...new Set(nodes.map(({ stage }) => stage))]);
  return placesAmong(documents, own.length ? nodes.filter(({ stage }) => own.includes(stage)) : nodes);
}

/** Some nodes, or those of them that come from one line. Where there are none, the line itself.
 * @param {Pick<Owners, "shown" | "documents">} owners @param {NodeRef[]} nodes @param {SourceLine} [line]
 * @returns {import("./link.js").Pick[]} */
export function picksAmong(owners, nodes, line) {
  const places = placesInMethod(owners, nodes).filter(
    ([stage, id]) => !line || stage.place(stage.node(id)).lines.some((its) => sameLine(its, line)),
  );
  if (line && !places.length) return [{ kind: "line", value: lineKey(line) }];
  return places.map(([stage, id]) => ({ kind: "node", value: `${stage.id}:${id}` }));
}

/** Those of the .pte that holds a method. @param {import("../../schema").Report} report @param {string | undefined} method */
export function sizesIn({ methods, programs, sizes }, method) {
  const file = methods.find((it) => methodLabel(it) === method)?.program;
  return programs?.find(({ name }) => name === file)?.sizes ?? sizes;
}

/** @param {import("../../schema").Finding} finding @param {string} label of a method */
export function isAbout({ method, program }, label) {
  if (method) return methodLabel({ method, program }) === label;
  return !program || label.startsWith(`${program}: `);
}
