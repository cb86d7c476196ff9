// Costs as a tree, by the calls or by the modules under which their ops were made.
import { calledName, callsOf } from "./calls.js";
import { opName, placeText } from "./format.js";

/** @import { Ancestry } from "./ancestry.js" */
/** @import { Stage } from "./stage.js" */

/** An amount that some nodes cost together. `name` stands for it where it has none.
 * @typedef {{ amount: number, places: [stage: Stage, id: string][], name?: string }} Piece */
/** @typedef {{ name: string, path: string, amount: number, pieces: Piece[], parent?: Flame, children: Map<string, Flame> }} Flame */

/** @param {Ancestry} ancestry @param {Stage} stage @param {string} id @param {boolean} byModule */
function namesOf(ancestry, stage, id, byModule) {
  const node = stage.node(id);
  if (byModule) return [...(node.module.match(/[^.]+(?:\.\d+(?![^.]))*/g) ?? []), opName(node)];
  const calls = callsOf(ancestry, stage, id);
  const functions = calls.map((it) => (it.function === "forward" ? placeText(it) : calledName(it)));
  return [...new Set([...functions, ...calls.slice(-1).map(placeText)])];
}

/** What several ops cost together is never divided: it stands as deep as they agree. @param {string[][]} paths */
function sharedStart([first = [], ...others]) {
  const end = first.findIndex((name, at) => others.some((it) => it[at] !== name));
  return end < 0 ? first : [...first.slice(0, end), "(several)"];
}

/** @param {Ancestry} ancestry @param {Piece[]} pieces @param {boolean} byModule @returns {Map<string, Flame>} by path, the root under "" */
export function flameOf(ancestry, pieces, byModule) {
  /** @type {Flame} */
  const root = { name: "all", path: "", amount: 0, pieces: [], children: new Map() };
  const all = new Map([["", root]]);
  for (const piece of pieces.filter(({ amount }) => amount > 0)) {
    const paths = piece.places.map(([stage, id]) => namesOf(ancestry, stage, id, byModule));
    const names = sharedStart(paths.filter(({ length }) => length));
    let at = root;
    for (const name of ["", ...(names.length ? names : [piece.name ?? "(no known source)"])]) {
      if (name) {
        const path = `${at.path}/${name}`;
        const next = at.children.get(name) ?? { name, path, amount: 0, pieces: [], parent: at, children: new Map() };
        at.children.set(name, next);
        all.set(path, next);
        at = next;
      }
      at.amount += piece.amount;
      at.pieces.push(piece);
    }
  }
  return all;
}
