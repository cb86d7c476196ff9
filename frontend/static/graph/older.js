// Brings a stage that version 0.1.0 stored to today's form, so that no other module has to know the difference.
import { prefixOf } from "./stage.js";
import { DELEGATE, GETITEM, isBookkeeping, isOp, MEMORY_ALLOC } from "./targets.js";

/** @import { Delegation, Graph, Node } from "../../schema" */

const PACKAGE = "executorch.exir.";

/** @param {Node} node */
const isSpelledOut = ({ target }) => target.startsWith(`${PACKAGE}memory.`);

/** @param {Node} old @returns {Node} */
function todaysNode(old) {
  if (!isSpelledOut(old) && !isBookkeeping(old)) return old;
  const target = old.target.replace(PACKAGE, "");
  const role = target === MEMORY_ALLOC ? "constant" : old.role;
  return { ...old, target, role, not_delegated: undefined, stack_lost_by: undefined };
}

/** The same count as fromnode_graphs/delegation.py. @param {Node[]} nodes @returns {Delegation} */
function countDelegation(nodes) {
  const held = new Set(nodes.flatMap(({ target, inputs }) => (target === DELEGATE ? inputs[0] : [])));
  const partitions = new Set(nodes.flatMap(({ id, bound = [] }) => (held.has(id) ? bound.map(prefixOf) : [])));
  const outermost = new Set([...partitions].filter((prefix) => prefix.split("/").length === 2));
  const ops = nodes.filter((node) => isOp(node) && node.target !== DELEGATE);
  /** @param {(body: string, node: Node) => boolean} test */
  const count = (test) => ops.filter((node) => test(prefixOf(node.id), node)).length;
  return {
    partitions: outermost.size,
    delegated: count((body) => outermost.has(body)),
    outside: count((body) => !body),
    unpacking: count((body, { target }) => !body && target === GETITEM),
    partitions_in_branches: partitions.size - outermost.size,
    outside_in_branches: count((body) => Boolean(body) && !partitions.has(body)),
  };
}

/** @param {Graph} graph @returns {Graph} */
export function upToDate(graph) {
  const nodes = graph.nodes.map(todaysNode);
  const steps = graph.steps?.map((step) => ({
    ...step,
    parts: step.parts.map((part) => (Array.isArray(part) ? part : todaysNode(part))),
  }));
  const partitioned = nodes.some(({ target, not_delegated }) => target === DELEGATE || not_delegated);
  return { ...graph, nodes, steps, delegation: graph.delegation ?? (partitioned ? countDelegation(nodes) : undefined) };
}

/** An older recording that ran to_executorch holds instruction numbers in place of debug handles, in every stage.
 * @param {Graph} graph as stored */
export const lostItsHandles = (graph) => !graph.plan && graph.nodes.some(isSpelledOut);
