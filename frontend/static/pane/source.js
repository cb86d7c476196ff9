// The source pane: one file, which follows the selection, with each line's figures in its gutter.
import { fileLabel, shortFile } from "../graph/files.js";
import { counted, lineKey, meantBy, splitKey } from "../graph/format.js";
import { keepEach, keepLast } from "../graph/memo.js";
import { sourceIndex } from "../graph/source-index.js";
import { button, el, refiller } from "../ui/dom.js";
import { Listing } from "./listing.js";
import { drawSourceRow, gutterCells, sourceRows } from "./source-rows.js";
import { createTrail } from "./trail.js";

/** @import { Frame } from "../../schema" */
/** @import { Line } from "../graph/source-index.js" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Owners } from "../state/open.js" */
/** @import { Gutter } from "../ui/feature.js" */
/** @import { SourceRow } from "./source-rows.js" */

const keyOf = keepEach(lineKey);

/** @param {Line[]} lines @param {Stage[]} stages @returns {Gutter} the ops of the first stage on screen */
function opsColumn(lines, stages) {
  /** @param {number[]} ops */
  const about = (ops) => stages.map(({ title }, side) => `${counted(ops[side], "op")} in ${title}`).join(", ");
  /** @param {Line} line */
  const cell = ({ ops, onlyCalls }) =>
    onlyCalls
      ? { text: `(${ops[0]})`, title: `${about(ops)}, in what this line calls. Their costs stand at their own lines.` }
      : { text: String(ops[0]), title: about(ops) };
  const cells = new Map(lines.map((line) => [line.key, cell(line)]));
  return { title: "ops", cells, inUse: true };
}

/** A weight or an input has no line of its own, and stands on those of the ops that use it.
 * @param {Stage} stage @param {string} id */
function withLines(stage, id) {
  const node = stage.node(id);
  const isBare = node.op === "placeholder" && !stage.place(node).lines.length;
  return isBare ? (stage.users.get(id) ?? []).map((user) => stage.node(user)) : [node];
}

export class SourcePane {
  #owners;
  #gutters;
  #listing;
  #trail;
  #file = "";
  /** @type {SourceRow[]} */
  #rows = [];
  /** @type {Map<string, number>} */
  #rowOf = new Map();
  /** @type {Set<string>} The lines of the selection. */
  #current = new Set();
  /** Whether the rows are new, and have yet to be scrolled to. */
  #isNew = true;
  /** @type {number | undefined} The row that was last brought into view. */
  #followed;
  #chooser = el("select", { class: "stage-choice", "aria-label": "Source file" });
  #columns = el("div", { class: "gutter columns", "aria-hidden": "true" });
  #notices = el("div", { class: "source-note" });
  #refill = { chooser: refiller(this.#chooser), notices: refiller(this.#notices) };
  #rowsOf = keepLast(sourceRows);

  /** @param {Owners} owners @param {() => Gutter[]} gutters */
  constructor(owners, gutters) {
    const { store } = owners;
    this.#owners = owners;
    this.#gutters = gutters;
    this.#trail = createTrail(owners);
    this.#listing = new Listing("Source text", {
      tap: (row, { shiftKey, target }) => this.#pick(row, shiftKey, /** @type {HTMLElement} */ (target).dataset.span),
    });
    this.#listing.element.addEventListener("keydown", (event) => {
      const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      event.stopPropagation();
      this.step(direction);
    });
    this.#chooser.addEventListener("change", () => store.update({ file: this.#chooser.value }));
    const close = button("×", () => store.update({ source: "off" }), {
      class: "quiet",
      "aria-label": "Close this pane",
    });
    const heading = el("div", { class: "pane-heading" }, this.#chooser, this.#trail.element, close);
    const head = el("div", { class: "source-head" }, this.#columns, this.#notices);
    const attributes = { class: "pane source-pane", "aria-label": "The source pane", hidden: true };
    this.element = el("section", attributes, heading, head, el("div", { class: "area" }, this.#listing.element));
  }

  /** @param {number} row @param {boolean} add @param {string} [key] of an expression, or else of the whole line */
  #pick(row, add, key = this.#rows[row]?.line?.key) {
    if (key) this.#owners.store.pick([{ kind: "line", value: key }], { add });
  }

  /** Selects the next line that made nodes. @param {number} direction */
  step(direction) {
    if (this.element.hidden) return;
    const here = this.#currentRows()[0];
    let row = here === undefined ? this.#listing.middle : here + direction;
    while (this.#rows[row] && !this.#rows[row].line) row += direction;
    this.#pick(row, false);
  }

  #currentRows() {
    return [...this.#current].flatMap((key) => this.#rowOf.get(key) ?? []);
  }

  /** @param {Map<string, Line[]>} index @returns {{ own: Frame[], callers: Frame[] }} the likeliest first */
  #selectedFrames(index) {
    const { store, shown } = this.#owners;
    const named = store.view.picks.filter(({ kind }) => kind === "line").reverse();
    if (named.length) {
      const all = [...index.values()].flat();
      /** A whole line has no expression to mark. @param {Line} line @param {string} key @returns {Frame[]} */
      const framesOf = ({ frame, spans }, key) =>
        splitKey(key)[1] ? [...spans.values()] : [{ ...frame, column: undefined }];
      const own = named.flatMap(({ value }) => all.flatMap((line) => framesOf(line, value)).filter(meantBy(value)));
      return { own, callers: [] };
    }
    const [lead] = shown.spotlight().picked;
    const places = lead ? [lead, ...shown.trace().picked] : [];
    const own = new Set(
      places.flatMap(([stage, id]) => withLines(stage, id).flatMap((node) => stage.place(node).lines)),
    );
    return { own: [...own], callers: lead ? lead[0].place(lead[0].node(lead[1])).frames : [] };
  }

  /** Opens or closes it, so that the other panes know their height. */
  describe() {
    const { shown, sources } = this.#owners;
    const isOpen = shown.hasSourcePane();
    if (isOpen) sources.load();
    if (isOpen === !this.element.hidden) return;
    this.element.hidden = !isOpen;
    this.#isNew = true;
    if (isOpen) Object.assign(this.element.dataset, { stage: "source", state: "drawing" });
    else for (const name of ["data-stage", "data-state"]) this.element.removeAttribute(name);
  }

  /** @param {boolean} reveal */
  draw(reveal) {
    const { store, shown, sources } = this.#owners;
    const stages = shown.stages();
    if (this.element.hidden || sources.loading || !stages.length) return;
    this.#trail.update();
    const index = sourceIndex(stages[0], stages[1]);
    const { own, callers } = this.#selectedFrames(index);
    const authored = [...index].filter(([, lines]) => !lines[0].frame.internal);
    const busiest = (authored.length ? authored : [...index]).sort((a, b) => b[1].length - a[1].length)[0]?.[0];
    const wanted = [store.view.file, ...own.map(({ file }) => shortFile(file)), this.#file, busiest];
    const file = wanted.find((one) => index.has(one)) ?? "";
    const [lines, text] = [index.get(file) ?? [], sources.files.get(file)];
    const rows = this.#rowsOf(lines, text, sources.recorded.get(file)?.lines);
    this.#isNew ||= file !== this.#file || rows.length !== this.#rows.length;
    if (rows !== this.#rows) {
      this.#rowOf = new Map(rows.flatMap(({ number }, row) => (number ? [[`${file}:${number}`, row]] : [])));
    }
    [this.#file, this.#rows] = [file, rows];
    const [ownKeys, callerKeys] = [own, callers].map((frames) => new Set(frames.map((frame) => keyOf(frame))));
    this.#current = [...ownKeys].some((key) => this.#rowOf.has(key)) ? ownKeys : callerKeys;

    const columns = [opsColumn(lines, stages), ...this.#gutters()];
    const titles = gutterCells(columns, ({ title }) => ({ text: title }));
    this.#columns.replaceChildren(el("span", { class: "line-number" }, "line"), ...titles);
    this.#describeFile([...index.keys()], Boolean(text));
    const spans = lines.flatMap((line) => [...line.spans.values()]);
    const marked = (this.#current === ownKeys ? own : callers).filter((frame) => shortFile(frame.file) === file);
    this.#listing.show(rows.length, (row) => {
      const key = `${file}:${rows[row].number}`;
      const mark = ownKeys.has(key) ? "picked" : callerKeys.has(key) ? "caller" : "";
      return drawSourceRow(rows[row], key, mark, columns, spans, marked);
    });
    const [first] = this.#currentRows();
    if (first === undefined && this.#isNew)
      this.#listing.scrollTo(
        rows.findIndex(({ line }) => line),
        40,
      );
    const lead = marked.find((frame) => this.#rowOf.get(keyOf(frame)) === first);
    const count = lead?.end_line ? lead.end_line - lead.line + 1 : 1;
    const isWhole = first !== undefined && this.#listing.sees(first) && this.#listing.sees(first + count - 1);
    if (first !== undefined && (this.#isNew || ((reveal || first !== this.#followed) && !isWhole))) {
      this.#listing.showRows(first, count);
    }
    if (first !== undefined && (this.#isNew || reveal)) this.#listing.revealMarks(first);
    this.#isNew = false;
    this.#followed = first;
    this.element.dataset.state = "ready";
  }

  /** @param {string[]} files @param {boolean} isWhole */
  #describeFile(files, isWhole) {
    const { sources, jobs } = this.#owners;
    const file = this.#file;
    this.#refill.chooser(files, () => files.map((one) => el("option", { value: one }, fileLabel(one))));
    Object.assign(this.#chooser, { value: file, title: file, hidden: !file });
    this.#refill.notices([file, isWhole, sources.failure, sources.changed.has(file)], () => {
      if (!file) return el("p", {}, "These stages hold no stack traces.");
      const name = file.split("/").pop();
      if (sources.changed.has(file)) {
        const shows = isWhole ? "The lines that made ops are still in their places." : "These are the recorded lines.";
        return el("p", { role: "status" }, `${name} has changed since it was recorded. ${shows}`);
      }
      if (isWhole && sources.served.has(file) && jobs.model.access === "member") {
        return el("p", {}, "The recording holds this whole file. Members see it; links and exports leave it out.");
      }
      if (isWhole) return null;
      const retry = button("Retry", () => sources.retry(), { class: "link" });
      if (sources.failure) return el("p", {}, `The whole file could not be loaded. ${sources.failure} `, retry);
      return el("p", {}, `Only these lines were recorded. Drop ${name} for the rest; it is not uploaded.`);
    });
  }
}
