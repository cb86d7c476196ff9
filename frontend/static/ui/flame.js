// A flame graph that hangs from its root. A click selects a bar's nodes, and gives that bar the whole width.
import { flameOf } from "../graph/flame.js";
import { keepLast } from "../graph/memo.js";
import { button, el } from "./dom.js";

/** @import { Flame, Piece } from "../graph/flame.js" */
/** @import { Owners } from "../state/open.js" */

const THINNEST = 0.01;
const NARROWEST_NAME = 0.09;
const NARROWEST_FIGURE = 0.6;
const BY = [
  ["", "Calls"],
  ["module", "Modules"],
];

/** A call that only passes everything on is left out, unless it is the selected one.
 * @param {Flame} flame @param {Flame | undefined} kept @returns {Flame} */
function skipping(flame, kept) {
  const [only] = flame.children.values();
  const passesOn = flame !== kept && only?.amount === flame.amount && only.children.size > 0;
  return passesOn ? skipping(only, kept) : flame;
}

/** @param {Pick<Owners, "store" | "documents">} owners @param {string} id That of its tab.
 * @param {{ basis: () => unknown, pieces: () => Piece[], write: (amount: number) => string, about: string }} cost
 * `basis` is whatever changes when the pieces do. */
export function createFlame({ store, documents }, id, { basis, pieces, write, about }) {
  const made = keepLast((/** @type {boolean} */ byModule, /** @type {unknown[]} */ ..._basis) =>
    flameOf(documents.ancestry, pieces(), byModule),
  );
  /** @param {string} by */
  const flames = (by) => made(by === "module", basis(), documents.version);
  /** @param {string} by */
  const prefix = (by) => `flame:${id}:${by || "calls"}:`;

  function content() {
    const { by, picks } = store.view;
    const all = flames(by);
    const root = /** @type {Flame} */ (all.get(""));
    if (!root.amount) return null;
    const picked = picks
      .flatMap(({ value }) => (value.startsWith(prefix(by)) && all.get(value.slice(prefix(by).length))) || [])
      .at(-1);
    const line = new Set();
    for (let at = picked; at; at = at.parent) line.add(at);

    /** @param {Flame} flame @param {number} share of the whole width @returns {HTMLElement} */
    function draw(flame, share) {
      const value = prefix(by) + flame.path;
      const figure = `${write(flame.amount)}, ${Math.round((100 * flame.amount) / root.amount)}%`;
      const [[stage, node] = []] = flame.pieces.reduce((most, it) => (it.amount > most.amount ? it : most)).places;
      const choose = () =>
        store.pick(flame.parent ? [{ kind: "row", value }] : [], {
          patch: { tab: id, near: stage ? `${stage.id}:${node}` : "" },
        });
      const text = [
        share >= NARROWEST_NAME && el("span", { class: /:\d+$/.test(flame.name) && "from-the-end" }, flame.name),
        " ",
        share >= NARROWEST_FIGURE && el("span", {}, write(flame.amount)),
      ];
      const attributes = {
        class: flame === picked ? "bar picked" : "bar",
        "data-key": value,
        tabindex: share < NARROWEST_NAME && -1,
      };
      const bar = button(text, choose, {
        ...attributes,
        title: `${flame.name}: ${figure}`,
        "aria-label": `${flame.name} ${figure}`,
      });
      const children = [...flame.children.values()].sort((a, b) => b.amount - a.amount);
      const leading = children.find((it) => line.has(it));
      const below = (leading ? [leading] : children).flatMap((child) => {
        const part = leading ? 1 : child.amount / flame.amount;
        if (share * part < THINNEST) return [];
        const drawn = draw(skipping(child, picked), share * part);
        drawn.style.width = `${100 * part}%`;
        return drawn;
      });
      return el("div", {}, bar, below.length > 0 && el("div", { class: "below" }, below));
    }

    const choices = BY.map(([value, title]) =>
      button(title, () => store.update({ by: value }), {
        "aria-pressed": String(value === by),
        "data-key": `by ${title}`,
      }),
    );
    return el(
      "section",
      { class: "flame", "aria-label": "Flame graph" },
      el("div", { class: "flame-head" }, el("h3", {}, about), choices),
      draw(root, 1),
    );
  }

  /** @param {string} key */
  function row(key) {
    const [by] = BY.find(([it]) => key.startsWith(prefix(it))) ?? [];
    const flame = by === undefined ? undefined : flames(by).get(key.slice(prefix(by).length));
    return flame?.pieces.flatMap(({ places }) => places);
  }

  return { content, row };
}
