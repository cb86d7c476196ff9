// The stages that lie inside another's document: each step of its pass history, and its generated code.
import { Stage } from "./stage.js";

/** @import { Graph, Link, Node } from "../../schema" */

/** @param {Stage} owner @param {Partial<Graph>} own @param {number[]} places @param {string} title */
function inside(owner, own, places, title) {
  const derived = owner.graph.derived && {
    ...owner.graph.derived,
    of_nodes: places,
    gaps: {},
    after_writes: {},
    untraced: [],
  };
  const blank = {
    steps: undefined,
    code: undefined,
    kernels: undefined,
    plan: undefined,
    delegation: undefined,
    conflicts: undefined,
    failure: undefined,
    notices: [],
    parent_handles: {},
    removed_by: {},
  };
  const stage = new Stage({ ...owner.graph, ...blank, ...own, derived }, title);
  stage.owner = owner;
  return stage;
}

/** @param {Stage} owner @returns {Stage[]} */
function stepStages(owner) {
  /** @type {Node[]} */
  let before = [];
  /** @type {number[]} */
  let places = [];
  let { parent } = owner.graph;
  return (owner.graph.steps ?? []).map(({ id, title, parts, links: written }, index) => {
    const links = [...written];
    const nodes = parts.flatMap((part) => {
      if (!Array.isArray(part)) return part;
      const kept = before.slice(part[0], part[0] + part[1]);
      for (const node of kept) links.push({ node: node.id, origin: node.id, evidence: "observed" });
      return kept.map((node) => ({ ...node }));
    });
    const ofWritten = (owner.graph.derived?.of_steps[index] ?? []).values();
    places = parts.flatMap((part) =>
      Array.isArray(part) ? places.slice(part[0], part[0] + part[1]) : (ofWritten.next().value ?? 0),
    );
    const surviving = new Set(links.map(({ origin }) => origin));
    const earlier = index ? before.map((node) => node.id) : Object.keys(owner.graph.removed_by);
    const removed_by = Object.fromEntries(earlier.flatMap((gone) => (surviving.has(gone) ? [] : [[gone, title]])));
    const stage = inside(owner, { stage: id, parent, nodes, links, removed_by }, places, `After ${title}`);
    [before, parent] = [nodes, id];
    return stage;
  });
}

/** Follows each conflict back to the pass that caused it. Before that, the node's metadata was its own.
 * @param {Stage} owner */
function traceConflicts({ conflicts, steps, graph }) {
  let open = conflicts;
  for (let index = steps.length - 1; index >= 0 && open.length; index--) {
    const step = steps[index];
    step.conflicts = open;
    open = open
      .filter(({ pass_name }) => pass_name && pass_name !== graph.steps?.[index].title)
      .flatMap((conflict) => {
        // Of several origins, nothing says which brought the metadata along.
        const links = step.linksByNode.get(conflict.node) ?? [];
        return links.length === 1 ? { ...conflict, node: links[0].origin } : [];
      });
  }
}

/** One node for each kernel, linked to the nodes that it computes. @param {Stage} owner @returns {Stage[]} */
function codeStages(owner) {
  const { code, kernels = [] } = owner.graph;
  if (code === undefined) return [];
  const bare = { inputs: [], args: [], module: "", values: [], sources: [] };
  /** @type {Node[]} */
  const nodes = kernels.map(({ name }) => ({
    id: name,
    name,
    op: "call_function",
    target: name.replace(/:\d+$/, ""),
    ...bare,
  }));
  /** @type {Link[]} */
  const links = kernels.flatMap(({ name, nodes: origins }) =>
    origins.map((origin) => ({ node: name, origin, evidence: "observed" })),
  );
  const stage = inside(
    owner,
    { stage: `${owner.id}-code`, parent: owner.id, nodes, links },
    owner.graph.derived?.of_kernels ?? [],
    `${owner.title} code`,
  );
  stage.isCode = true;
  return [stage];
}

/** @param {Stage} owner @returns {Stage[]} */
export function derivedStages(owner) {
  owner.steps = stepStages(owner);
  traceConflicts(owner);
  return [...owner.steps, ...codeStages(owner)];
}
