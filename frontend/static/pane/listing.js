// Lines of text in a scrolling box, of which only those near the viewport are elements.
import { el } from "../ui/dom.js";

/** @import { Piece } from "../graph/printed.js" */
/** @import { Face } from "./curves.js" */
/**
 * @typedef {object} ListingEvents
 * @property {(row: number, event: MouseEvent) => void} tap
 * @property {(row: number) => void} [hover] With -1 once the pointer has left.
 * @property {() => void} [scrolled]
 */

const ROW_HEIGHT = 18;
const OVERDRAW = 12;
const HUES = 6;

/** The class that gives a source line, and the text that it became, one colour. @param {number} line */
export const hueOf = (line) => `hue-${line % HUES}`;

/** @param {Piece[]} pieces */
export const codeOf = (pieces) =>
  el(
    "code",
    {},
    pieces.map(([kind, text]) => (kind && text ? el("span", { class: `syntax-${kind}` }, text) : text)),
  );

export class Listing {
  #count = 0;
  /** @type {(row: number) => HTMLElement} */
  #draw = () => el("div");
  #drawn = [0, 0];
  #rows = el("div", { class: "rows" });

  /** @param {string} label @param {ListingEvents} events */
  constructor(label, { tap, hover, scrolled }) {
    this.element = el("div", { class: "listing", tabindex: 0, role: "group", "aria-label": label }, this.#rows);
    /** @param {Event} event */
    const rowOf = ({ target }) =>
      Number(/** @type {Element} */ (target).closest("[data-row]")?.getAttribute("data-row") ?? -1);
    // Shift+click adds to the selection of nodes, not of text.
    this.element.addEventListener("mousedown", (event) => event.shiftKey && event.preventDefault());
    this.element.addEventListener("click", (event) => {
      const isCopying = !event.shiftKey && !getSelection()?.isCollapsed;
      if (rowOf(event) >= 0 && !isCopying) tap(rowOf(event), event);
    });
    this.element.addEventListener("pointerover", (event) => hover?.(rowOf(event)));
    this.element.addEventListener("pointerleave", () => hover?.(-1));
    const moved = () => {
      this.#paint(false);
      scrolled?.();
    };
    this.element.addEventListener("scroll", moved);
    new ResizeObserver(moved).observe(this.element);
  }

  /** @param {number} count @param {(row: number) => HTMLElement} draw */
  show(count, draw) {
    [this.#count, this.#draw] = [count, draw];
    this.#rows.style.height = `${count * ROW_HEIGHT}px`;
    this.#paint(true);
  }

  /** @param {boolean} anew */
  #paint(anew) {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const last = Math.min(this.#count, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
    if (!anew && first >= this.#drawn[0] && last <= this.#drawn[1]) return;
    const [from, to] = [Math.max(0, first - OVERDRAW), Math.min(this.#count, last + OVERDRAW)];
    const [before] = this.#drawn;
    this.#drawn = [from, to];
    const rows = Array.from({ length: to - from }, (_, at) => this.#draw(from + at));
    for (const [at, row] of rows.entries()) row.dataset.row = String(from + at);
    this.#rows.style.paddingTop = `${from * ROW_HEIGHT}px`;
    // A row that has not changed stays, which spares its layout and keeps the text that is selected in it.
    const old = [...this.#rows.children];
    const kept = rows.map((row, at) => (old[from + at - before]?.isEqualNode(row) ? old[from + at - before] : row));
    const staying = new Set(kept);
    for (const row of old) if (!staying.has(row)) row.remove();
    for (const [at, row] of kept.entries()) {
      if (!row.parentNode) this.#rows.insertBefore(row, this.#rows.children[at] ?? null);
    }
  }

  /** @param {number} row @returns {number} the height of its middle, in the viewport */
  heightOf(row) {
    return (row + 0.5) * ROW_HEIGHT - this.element.scrollTop;
  }

  /** @param {number} row */
  sees(row) {
    return this.heightOf(row) > ROW_HEIGHT / 2 && this.heightOf(row) < this.element.clientHeight - ROW_HEIGHT / 2;
  }

  /** The row in the middle of the viewport. */
  get middle() {
    const { scrollTop, clientHeight } = this.element;
    return Math.min(this.#count - 1, Math.floor((scrollTop + clientHeight / 2) / ROW_HEIGHT));
  }

  /** @param {number} row @param {number} [height] where in the viewport it should be */
  scrollTo(row, height = this.element.clientHeight / 2) {
    const within = Math.max(ROW_HEIGHT / 2 + 1, Math.min(this.element.clientHeight - 2 * ROW_HEIGHT, height));
    this.element.scrollTop = (row + 0.5) * ROW_HEIGHT - within;
    this.#paint(false);
  }

  /** Brings a run of rows into sight, or as many from its start as fit. @param {number} first @param {number} count */
  showRows(first, count) {
    this.scrollTo(first, (this.element.clientHeight - (count - 1) * ROW_HEIGHT) / 2);
  }

  /** Scrolls sideways to what is marked in a row, but not past the start of its further lines. @param {number} row */
  revealMarks(row) {
    /** @param {number} at @param {string} part */
    const boxesIn = (at, part) =>
      [...this.#rows.querySelectorAll(`[data-row="${at}"] ${part}`)].map((it) => it.getBoundingClientRect());
    const [[gutter], last] = [boxesIn(row, ".gutter"), boxesIn(row, "mark").at(-1)];
    if (!last) this.element.scrollLeft = 0;
    if (!gutter || !last) return;
    const starts = [];
    for (let at = row; boxesIn(at, "mark").length; at++) starts.push(boxesIn(at, "mark")[0].left);
    const past = last.right + 12 - this.element.getBoundingClientRect().left - this.element.clientWidth;
    const before = Math.min(...starts) - 12 - gutter.right;
    if (past > 0 || before < 0) this.element.scrollLeft += Math.min(past, before);
  }

  /** @param {(id: string) => number | undefined} rowOf @returns {Face} whose items are rows, counted from 1 */
  face(rowOf) {
    const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
    return {
      width,
      height,
      zoom: 1,
      itemOf: (id) => (rowOf(id) ?? -1) + 1,
      rect(item) {
        const bottom = item * ROW_HEIGHT - scrollTop;
        return { left: 0, right: width, top: bottom - ROW_HEIGHT, bottom };
      },
    };
  }
}
