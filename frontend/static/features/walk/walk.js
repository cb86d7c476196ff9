// Moves the selection with the keyboard: along dataflow, in program order and across the panes.
import { feeding } from "../../graph/stage.js";
import { groupsAround, treeOf } from "../../graph/tree.js";
import { nodePick } from "../../state/link.js";

/** @import { Stage } from "../../graph/stage.js" */
/** @import { Side } from "../../state/store.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @param {Stage} stage @param {string} id @returns {string[]} activations before weights */
function inputsOf(stage, id) {
  /** @param {string} input */
  const isWeight = (input) => Number(stage.node(input).op === "placeholder" && stage.node(input).role !== "input");
  return feeding(stage.node(id)).toSorted((a, b) => isWeight(a) - isWeight(b));
}

/** @type {Feature} */
export const walk = {
  start({ store, shown, documents }) {
    /** Where the last step could have led, for `[` and `]`. @type {{ stage: Stage, ids: string[] } | null} */
    let fork = null;
    const here = () => shown.trace().picked.at(-1);

    /** @param {Stage} stage @param {string[]} ids */
    function go(stage, ids) {
      if (!ids.length) return;
      fork = { stage, ids };
      store.pick([nodePick(stage.id, ids[0])]);
    }

    /** With nothing selected, the walk starts in the middle of the left pane.
     * @param {(stage: Stage, id: string) => string[]} next */
    function step(next) {
      const [place, left] = [here(), shown.stageOf("left")];
      if (place) return go(place[0], next(...place));
      const middle = left?.byId.get(store.view.leftCamera?.anchor ?? "");
      const first = left && (middle ?? treeOf(left).items.find(({ node }) => node)?.node);
      if (left && first) go(left, [first.id]);
    }

    /** @param {number} offset */
    const alongProgram = (offset) =>
      step((stage, id) => [stage.nodes[stage.nodes.indexOf(stage.node(id)) + offset]?.id ?? id]);

    /** @param {Side} side */
    function across(side) {
      const [place, stage] = [here(), shown.stageOf(side)];
      if (place && stage && place[0] !== stage) go(stage, documents.ancestry.crossing(place[0], stage)(place[1]));
    }

    /** @param {number} offset */
    function sibling(offset) {
      const place = here();
      const at = fork && place?.[0] === fork.stage ? fork.ids.indexOf(place[1]) : -1;
      if (fork && at >= 0) store.pick([nodePick(fork.stage.id, fork.ids.at((at + offset) % fork.ids.length) ?? "")]);
    }

    /** @param {boolean} opening */
    function fold(opening) {
      const [stage, id] = here() ?? [];
      if (!stage || id === undefined) return;
      const [tree, open] = [treeOf(stage), shown.openItems(stage)];
      const around = groupsAround(tree, tree.itemOf.get(id) ?? 0);
      const closed = around.findIndex((index) => !open[index]);
      const group = opening ? around[closed] : around[(closed < 0 ? around.length : closed) - 1];
      if (group) store.update(shown.toggling(stage, group), { step: true, from: shown.activeSide(), anchor: group });
    }

    return {
      keys: [
        [
          ["ArrowUp", "ArrowDown"],
          "Go to an input, or to a user",
          (which) => step(which ? (stage, id) => stage.users.get(id) ?? [] : inputsOf),
        ],
        [
          ["ArrowLeft", "ArrowRight"],
          "Go to a counterpart in the other pane",
          (which) => across(which ? "right" : "left"),
        ],
        [["[", "]"], "Go to the last step's other inputs, users or counterparts", (which) => sibling(which ? 1 : -1)],
        [["k", "j"], "Go up or down in program order", (which) => alongProgram(which ? 1 : -1)],
        [["c", "o"], "Close or open the module around the selection", (which) => fold(which === 1)],
      ],
    };
  },
};
