// What a tab shows until the stage that it describes has been made.
import { button } from "../dom.js";
import { remark } from "./parts.js";

/** @import { Child } from "../dom.js" */
/** @import { Viewer } from "../viewer/viewer.js" */

/** @param {Viewer} viewer @param {string} stage */
export const canHave = ({ model }, stage) => [...model.available, ...model.stages].some(({ id }) => id === stage);

/** @param {Viewer} viewer @param {string} stage @param {string} about @param {string} action @returns {Child[]} */
export function invitation(viewer, stage, about, action) {
  const shown = viewer.stateOf("right").id === stage;
  return [
    remark(about),
    shown ? remark("The right pane shows how far it is.") : button(action, () => viewer.showStage("right", stage)),
  ];
}
