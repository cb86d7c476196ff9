// What the side panel and the overlay menu offer. A new feature is one module and one line here.
import { changesFeature } from "../panel/changes.js";
import { delegationFeature } from "../panel/delegation.js";
import { differencesFeature } from "../panel/differences.js";
import { memoryFeature } from "../panel/memory.js";
import { nodeFeature } from "../panel/node.js";
import { numbersFeature } from "../panel/numbers.js";
import { passesFeature } from "../panel/passes.js";
import { sourceFeature } from "../panel/source.js";

/** @import { Child } from "../dom.js" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Painter } from "../pane/scene.js" */
/** @import { Place } from "./trace.js" */
/** @import { Viewer } from "./viewer.js" */

/**
 * @typedef {object} Overlay
 * @property {string} id
 * @property {string} title
 * @property {[tone: string, meaning: string][]} legend
 * @property {(stage: Stage) => Painter | null} painter
 */

/**
 * @typedef {object} Feature
 * @property {string} id
 * @property {string} title
 * @property {(viewer: Viewer) => boolean} [applies]
 * @property {(viewer: Viewer) => Child[]} tab
 * @property {(viewer: Viewer, key: string) => Place[] | undefined} [row] The nodes of one of its table rows.
 * @property {(viewer: Viewer) => Overlay[]} [overlays]
 */

/** @type {Feature[]} */
export const FEATURES = [
  nodeFeature,
  sourceFeature,
  changesFeature,
  passesFeature,
  delegationFeature,
  memoryFeature,
  differencesFeature,
  numbersFeature,
];
