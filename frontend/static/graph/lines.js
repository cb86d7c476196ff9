// Source lines: a node's own, and those of its origins. The rule is that of fromnode_graphs/provenance/places.py.

/** @import { Frame, Node } from "../../schema" */
/** @import { Ancestry } from "./ancestry.js" */
/** @import { Stage } from "./stage.js" */
/** @typedef {{ stage: Stage, node: Node, line: Frame }} OriginLine */

// torch gives each size check that it adds this file, and always line 24.
const MADE_UP_FILE = "torch/fx/passes/runtime_assert.py";

/** Code that torch wrote for a graph, which nobody can open. @param {Frame} frame */
export const isGenerated = ({ internal, file }) => internal && (file[0] === "<" || file === MADE_UP_FILE);

/** The innermost frame that the model's author wrote, or else the innermost one in a real file.
 * @param {Stage} stage @param {Node} node */
export function ownLine(stage, node) {
  const frames = stage.frames(node);
  return frames.findLast((frame) => !frame.internal) ?? frames.findLast((frame) => !isGenerated(frame));
}

/** @typedef {{ file: string, line: number }} Located */

/** @param {Located} a @param {Located} b */
export const sameLine = (a, b) => a.line === b.line && a.file === b.file;

export class Lines {
  #ancestry;
  /** @type {Map<Node, OriginLine[]>} */
  #known = new Map();
  #stageCount = 0;

  /** @param {Ancestry} ancestry */
  constructor(ancestry) {
    this.#ancestry = ancestry;
  }

  /** The lines that a node hands on to those made from it. It recurses over stages, never along a graph.
   * @param {Stage} stage @param {Node} node @returns {OriginLine[]} */
  #handedOn(stage, node) {
    const known = this.#known.get(node);
    if (known) return known;
    const parent = stage.graph.matches ? undefined : this.#ancestry.parent(stage);
    /** @type {Map<string, OriginLine>} */
    const found = new Map();
    for (const { origin } of stage.linksByNode.get(node.id) ?? []) {
      for (const it of parent ? this.#handedOn(parent, parent.node(origin)) : []) {
        const key = `${it.line.line} ${it.line.file}`;
        if (!found.has(key)) found.set(key, it);
      }
    }
    const [line, theirs] = [ownLine(stage, node), [...found.values()]];
    const lines = line && theirs.every((it) => sameLine(it.line, line)) ? [{ stage, node, line }] : theirs;
    this.#known.set(node, lines);
    return lines;
  }

  /** One entry for each line of its origins, where its own line is missing or is not the whole story.
   * @param {Stage} stage @param {Node} node */
  theirs(stage, node) {
    // A stage can arrive after one that was made from it.
    if (this.#stageCount !== this.#ancestry.stages.size) this.#known.clear();
    this.#stageCount = this.#ancestry.stages.size;
    return this.#handedOn(stage, node).filter((it) => it.stage !== stage);
  }

  /** The lines under which a node is listed: its own, or else its origins'. @param {Stage} stage @param {Node} node */
  of(stage, node) {
    const own = ownLine(stage, node);
    if (own && !stage.graph.conflicts?.some((conflict) => conflict.node === node.id)) return [own];
    // With a conflict, its own line may have come with another node's metadata.
    const theirs = this.theirs(stage, node).map(({ line }) => line);
    return theirs.length || !own ? theirs : [own];
  }

  /** Its own line, or else the one line that all its origins share. @param {Stage} stage @param {Node} node */
  best(stage, node) {
    const lines = this.of(stage, node);
    return lines.length === 1 ? lines[0] : undefined;
  }

  /** Every frame that leads to a node, its origins' included. Nodes with only one same stack get the same array.
   * @param {Stage} stage @param {Node} node */
  frames(stage, node) {
    const theirs = this.theirs(stage, node).flatMap((it) => it.stage.frames(it.node));
    return theirs.length ? [...stage.frames(node), ...theirs] : stage.frames(node);
  }

  /** Tells whether a frame that passes `test` leads to a node. Each frame is tested once, however many share it.
   * @param {Stage} stage @param {(frame: Frame) => boolean} test @returns {(node: Node) => boolean} */
  passingThrough(stage, test) {
    /** @type {Map<Frame, boolean>} */
    const tested = new Map();
    /** @param {Frame} frame */
    const passes = (frame) => tested.get(frame) ?? tested.set(frame, test(frame)).get(frame);
    return (node) => this.frames(stage, node).some(passes);
  }
}
