// What a tab shows until a stage that holds its content has been made.
import { chooseStage } from "../state/open.js";
import { button } from "./dom.js";
import { remark } from "./parts.js";

/** @import { Content } from "../graph/stage.js" */
/** @import { JobFollower } from "../state/follower.js" */
/** @import { Shown } from "../state/shown.js" */
/** @import { ViewStore } from "../state/store.js" */
/** @import { Child } from "./dom.js" */

/** `action` labels the button where one stage would do; otherwise each button names its stage.
 * @param {{ store: ViewStore, jobs: JobFollower, shown: Shown }} owners
 * @param {Content} content @param {string} about @param {string} [action] @returns {Child[]} */
export function invitation({ store, jobs, shown }, content, about, action) {
  const all = shown.promising(content);
  // Of a stage that is made for this content and one that also has it, the first is the quicker.
  const fewest = Math.min(...all.map(({ holds }) => holds?.length ?? 0));
  const coming = all.filter(({ id }) => id === shown.stateOf("right").id);
  const stages = coming.length ? coming : all.filter(({ holds }) => holds?.length === fewest);
  const choices = stages.map(({ id, title }) => {
    if (shown.stateOf("right").id === id) return remark("The right pane shows how far it is.");
    const label = (stages.length === 1 && action) || `Show ${title}`;
    return button(label, () => chooseStage({ store, jobs }, "right", id));
  });
  return [remark(about), ...choices];
}
