// The stack of calls under which a node was made.

/** @import { Frame } from "../../schema" */
/** @import { Ancestry } from "./ancestry.js" */
/** @import { Stage } from "./stage.js" */

/** A module's `forward` goes by its class. @param {Frame} frame */
export const calledName = (frame) => frame.function.replace(/\.forward$|^.*<locals>\./g, "");

/** Outermost first, without torch's own frames. A node with no line of its own has its first origin's, and a weight
 * its first user's.
 * @param {Ancestry} ancestry @param {Stage} stage @param {string} id @returns {Frame[]} */
export function callsOf(ancestry, stage, id) {
  const node = stage.node(id);
  const { own, origins } = stage.place(node);
  const home = own ? undefined : ancestry.stages.get(origins[0]?.stage);
  if (home?.byId.has(origins[0].node)) return callsOf(ancestry, home, origins[0].node);
  const [user] = !own && node.op === "placeholder" ? (stage.users.get(id) ?? []) : [];
  return user ? callsOf(ancestry, stage, user) : stage.frames(node).filter(({ internal }) => !internal);
}
