// Keys, and the help that lists them.
import { button, el } from "../dom.js";
import { feeding } from "../graph/stage.js";
import { groupsAround } from "../graph/tree.js";
import { nodePick } from "../view/link.js";
import { ALL_LEVELS, expandTo, flip } from "./controls.js";

/** @import { Stage } from "../graph/stage.js" */
/** @import { Panes } from "./panes.js" */
/** @import { createSearch } from "./search-box.js" */
/** @import { Side, Viewer } from "./viewer.js" */
/** @typedef {[keys: string[], meaning: string, act: (which: number) => void]} Binding */

const KEY_NAMES = new Map(
  Object.entries({ ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" }),
);

class Walk {
  /** Where the last step could have led, for `[` and `]`. @type {{ stage: Stage, ids: string[] } | null} */
  #fork = null;

  /** @param {Viewer} viewer @param {Panes} panes */
  constructor(viewer, panes) {
    this.viewer = viewer;
    this.panes = panes;
  }

  get here() {
    return this.viewer.trace().picked.at(-1);
  }

  /** @returns {Side} */
  get side() {
    return this.here && this.here[0] === this.viewer.stageOf("right") ? "right" : "left";
  }

  /** @param {Stage} stage @param {string[]} ids */
  #go(stage, ids) {
    if (!ids.length) return;
    this.#fork = { stage, ids };
    this.viewer.pick([nodePick(stage.id, ids[0])]);
  }

  /** @param {(stage: Stage, id: string) => string[]} next */
  #step(next) {
    const { scene, canvas } = this.panes.left;
    if (this.here) this.#go(this.here[0], next(...this.here));
    else if (scene)
      this.#go(
        scene.stage,
        scene.tree.items
          .slice(canvas.middleItem())
          .flatMap(({ node }) => node?.id ?? [])
          .slice(0, 1),
      );
  }

  /** @param {boolean} down */
  alongData(down) {
    this.#step((stage, id) => {
      if (down) return stage.users.get(id) ?? [];
      /** @param {string} input */
      const isWeight = (input) => Number(stage.node(input).op === "placeholder" && stage.node(input).role !== "input");
      return feeding(stage.node(id)).toSorted((a, b) => isWeight(a) - isWeight(b));
    });
  }

  /** @param {number} offset */
  alongProgram(offset) {
    this.#step((stage, id) => [stage.nodes[stage.nodes.indexOf(stage.node(id)) + offset]?.id ?? id]);
  }

  /** @param {Side} side */
  across(side) {
    const [here, stage] = [this.here, this.viewer.stageOf(side)];
    if (here && stage && here[0] !== stage) this.#go(stage, this.viewer.ancestry.crossing(here[0], stage)(here[1]));
  }

  /** @param {number} offset */
  sibling(offset) {
    const fork = this.#fork;
    const at = fork && this.here?.[0] === fork.stage ? fork.ids.indexOf(this.here[1]) : -1;
    if (fork && at >= 0)
      this.viewer.pick([nodePick(fork.stage.id, fork.ids.at((at + offset) % fork.ids.length) ?? "")]);
  }

  /** @param {boolean} open */
  fold(open) {
    const { here, viewer } = this;
    if (!here) return;
    const tree = viewer.tree(here[0]);
    const around = groupsAround(tree, tree.itemOf.get(here[1]) ?? 0);
    const state = viewer.openItems(here[0]);
    const closed = around.findIndex((index) => !state[index]);
    const group = open ? around[closed] : around[(closed < 0 ? around.length : closed) - 1];
    if (group) viewer.toggle(here[0], group, this.side);
  }
}

/** @param {Binding[]} bindings */
function helpDialog(bindings) {
  /** @param {string[]} keys @param {string} meaning */
  const row = (keys, meaning) => [
    el(
      "dt",
      {},
      keys.map((key) => el("kbd", {}, KEY_NAMES.get(key) ?? key)),
    ),
    el("dd", {}, meaning),
  ];
  const dialog = el("dialog", { "aria-label": "Help", closedby: "any" });
  dialog.append(
    el(
      "header",
      {},
      el("h2", {}, "Keys and search"),
      button("Close", () => dialog.close()),
    ),
    el(
      "dl",
      {},
      bindings.flatMap(([keys, meaning]) => row(keys, meaning)),
      row(["Shift+click"], "Add to the selection"),
      row(["op:addmm"], "Search one field: name, op, module, file, pass, shape, dtype or handle"),
      row(["model.py:42"], "Search for a source line"),
      row(["/^[qk]_proj/"], "Search with a regular expression; every word of a search must match"),
    ),
  );
  return dialog;
}

/** @param {Viewer} viewer @param {Panes} panes @param {ReturnType<typeof createSearch>} search */
export function createKeyboard(viewer, panes, search) {
  const walk = new Walk(viewer, panes);
  const canvas = () => panes[walk.side].canvas;
  /** @type {Binding[]} */
  const bindings = [
    [["ArrowUp", "ArrowDown"], "Go to an input, or to a user", (which) => walk.alongData(which === 1)],
    [
      ["ArrowLeft", "ArrowRight"],
      "Go to a counterpart in the other pane",
      (which) => walk.across(which ? "right" : "left"),
    ],
    [["[", "]"], "Go to the last step's other inputs, users or counterparts", (which) => walk.sibling(which ? 1 : -1)],
    [["k", "j"], "Go up or down in program order", (which) => walk.alongProgram(which ? 1 : -1)],
    [["c", "o"], "Close or open the module around the selection", (which) => walk.fold(which === 1)],
    [["C", "O"], "Close or open every module", (which) => expandTo(viewer, which ? ALL_LEVELS : 0)],
    [["-", "+", "="], "Zoom", (which) => canvas().zoomBy(which ? 1.3 : 1 / 1.3)],
    [["0"], "Fit the graph", () => canvas().steer(canvas().fitted())],
    [
      ["f", "a", "s"],
      "Focus, All links, In step",
      (which) => flip(viewer, /** @type {const} */ (["focus", "allLinks", "inStep"])[which]),
    ],
    [["/"], "Search", search.focus],
    [["n", "N"], "Next or previous result", (which) => search.step(which ? -1 : 1)],
    [["Escape"], "Clear the selection", () => viewer.pick([])],
    [["?"], "This help", () => dialog.showModal()],
  ];
  const dialog = helpDialog(bindings);
  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    const typing = target.closest("input") || (target.closest("select") && !"/?".includes(event.key));
    if (
      typing ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      document.querySelector("dialog[open], :popover-open")
    )
      return;
    const binding = bindings.find(([keys]) => keys.includes(event.key));
    if (!binding) return;
    event.preventDefault();
    binding[2](binding[0].indexOf(event.key));
  });
  return [button("?", () => dialog.showModal(), { "aria-label": "Help", title: "Keys and search" }), dialog];
}
