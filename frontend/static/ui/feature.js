// What a feature may add to the page. It holds only types: see docs/page.md.

/** @import { Model } from "../../schema" */
/** @import { Stage } from "../graph/stage.js" */
/** @import { Painter } from "../pane/scene.js" */
/** @import { View } from "../state/link.js" */
/** @import { Owners } from "../state/open.js" */
/** @import { Side } from "../state/store.js" */
/** @import { Place } from "../state/trace.js" */
/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Tab
 * @property {string} id As a link names it.
 * @property {string} title
 * @property {string} [under] The title of the tab that it shares with others, among which the user then chooses.
 * @property {() => string} [overlay] What shows the same on the graph.
 * @property {boolean} [isHome] A page opens on it, and returns to it when the selection is cleared.
 * @property {boolean} [yields] A click in a pane leaves it for the node's details.
 * @property {() => boolean} [applies]
 * @property {() => Child[]} content
 */

/**
 * @typedef {object} Overlay
 * @property {string} id As a link names it.
 * @property {string} title
 * @property {[tone: string, meaning: string][]} legend
 * @property {(stage: Stage) => Painter | null} painter
 */

/**
 * A column beside the source lines.
 * @typedef {object} Gutter
 * @property {string} title At most seven letters, as is each text.
 * @property {Map<string, { text: string, tone?: string, title?: string }>} cells By a line's name in links.
 * @property {boolean} inUse Whether its tab or overlay is on. A narrow pane shows no others.
 */

/** `act` gets the index of the key that was pressed. Without it, the entry is only a line of the help.
 * @typedef {[keys: string[], meaning: string, act?: (which: number) => void]} Binding */

/**
 * @typedef {object} Additions
 * @property {Tab} [tab]
 * @property {() => Overlay[]} [overlays]
 * @property {Binding[]} [keys]
 * @property {(key: string) => Place[] | undefined} [row] The nodes of one of its table rows.
 * @property {() => Gutter | undefined} [gutter]
 * @property {HTMLElement} [inHeader]
 * @property {(side: Side) => HTMLElement} [underPane]
 * @property {() => string} [summary] A few figures for the foot of the page.
 * @property {(first: File, all: File[]) => Promise<void> | undefined} [takeFile] Gives undefined for a drop that is not its own.
 * @property {() => boolean} [dismiss] Closes something of its own that is open, for Esc, and says whether there was any.
 * @property {() => Partial<View> | null | undefined} [firstPick] What a page that names nothing selects. Null until that is known.
 * @property {(files: File[]) => Promise<void>} [takeDumps] For ETDumps that are dropped without other files.
 */

/**
 * @typedef {object} Feature
 * @property {(owners: Owners) => Additions} start Called once, when a model is opened.
 * @property {(model: Model) => Partial<View> | undefined} [firstView] How a model that was just uploaded should open.
 */

export {};
