// A view, and its form in the fragment of a link. Keys are only ever added; see docs/viewer.md.
import { nameFor } from "../graph/files.js";

export const VERSION = 1;

/** `node` and `module` are written `STAGE:ID`, `line` as `FILE:LINE` or, for one expression,
 * `FILE:LINE@COLUMN-LINE:COLUMN`, and `row` is a row of a table.
 * @typedef {{ kind: "node" | "module" | "line" | "row", value: string }} Pick */

/** The centre of a pane, measured from a box rather than from the corner, so that it outlives a change of layout.
 * @typedef {{ anchor: string, dx: number, dy: number, zoom: number }} Camera */

/**
 * @typedef {object} View
 * @property {string} left A stage id, or "" for the default.
 * @property {string} right
 * @property {Pick[]} picks
 * @property {number | null} depth How many levels of modules are open, or null for the first screen's.
 * @property {string[]} open
 * @property {string[]} closed
 * @property {Camera | null} leftCamera
 * @property {Camera | null} rightCamera
 * @property {string} search
 * @property {string} overlay
 * @property {string} tab
 * @property {boolean} focus
 * @property {boolean} allLinks
 * @property {boolean} inStep
 * @property {boolean} leftText Whether the pane shows its stage as text.
 * @property {boolean} rightText
 * @property {string} source Whether the source pane is `on` or `off`, or "" for the default.
 * @property {string} file The file in the source pane, or "" for that of the selection.
 * @property {string} profile The id of the profile whose time is shown, or `auto` or "" for the default.
 * @property {string} beside The one that stands beside it, `none`, or "" for the default.
 * @property {string} by What a flame graph stacks: `module`, or "" for calls.
 * @property {string} table Which table of a profile is shown, or "" for the default.
 * @property {string[]} sort For each table that was sorted: `COLUMN,up|down,NAME`.
 * @property {string[]} split For each divider that was moved: `NAME,PERCENT`.
 * @property {string} near `STAGE:ID` of where the user was when they selected a line or a row.
 */

export const ZOOM = { least: 0.0001, most: 3 };

const PICKS = /** @type {const} */ (["node", "module", "line", "row"]);
const TEXTS = /** @type {const} */ ([
  "left",
  "right",
  "search",
  "overlay",
  "tab",
  "source",
  "file",
  "near",
  "profile",
  "beside",
  "by",
  "table",
]);
const LISTS = /** @type {const} */ (["open", "closed", "sort", "split"]);
const FLAGS = /** @type {const} */ (["focus", "allLinks", "inStep", "leftText", "rightText"]);
const CAMERAS = /** @type {const} */ (["leftCamera", "rightCamera"]);

/** @returns {View} */
export function defaultView() {
  return {
    left: "",
    right: "",
    picks: [],
    depth: null,
    open: [],
    closed: [],
    leftCamera: null,
    rightCamera: null,
    search: "",
    overlay: "",
    tab: "",
    focus: false,
    allLinks: false,
    inStep: false,
    leftText: false,
    rightText: false,
    source: "",
    file: "",
    near: "",
    profile: "",
    beside: "",
    by: "",
    table: "",
    sort: [],
    split: [],
  };
}

/** @type {Record<string, RegExp>} */
const PLACE_IN = { line: /^()(.+?)(:\d+(?:@\d+-\d+:\d+)?)$/, row: /^(size:by_line:|outside-line:)(.+)(:\d+)$/ };

/** @param {string} text */
const escaped = (text) => encodeURIComponent(text.toWellFormed()).replace(/%(3A|2F|2C|40)/g, decodeURIComponent);

/** @param {View} view @returns {string} a fragment, without its `#` */
export function encodeView(view) {
  const pairs = view.picks.map(({ kind, value }) => /** @type {string[]} */ ([kind, value]));
  for (const key of TEXTS) if (view[key]) pairs.push([key, view[key]]);
  for (const key of FLAGS) if (view[key]) pairs.push([key, "1"]);
  if (view.depth !== null) pairs.push(["depth", String(view.depth)]);
  for (const key of LISTS) for (const value of view[key]) pairs.push([key, value]);
  for (const key of CAMERAS) {
    const camera = view[key];
    if (camera) pairs.push([key, [camera.zoom, camera.dx, camera.dy, camera.anchor].join()]);
  }
  if (pairs.length) pairs.push(["v", String(VERSION)]);
  return pairs.map(([key, value]) => `${key}=${escaped(value)}`).join("&");
}

/** @param {string} text @returns {Camera | null} */
function parseCamera(text) {
  const parts = text.split(",");
  const [zoom, dx, dy] = parts.slice(0, 3).map((part) => (part ? Number(part) : Number.NaN));
  const sound = parts.length > 3 && zoom >= ZOOM.least && zoom <= ZOOM.most && Math.abs(dx) + Math.abs(dy) < 1e9;
  return sound ? { anchor: parts.slice(3).join(), dx, dy, zoom } : null;
}

/** @template {string} K @param {readonly K[]} keys @param {string} key @returns {key is K} */
const among = (keys, key) => keys.some((known) => known === key);

/** @param {View} view @param {string} key @param {string} value @returns {boolean} whether it was understood */
function applyKey(view, key, value) {
  if (among(PICKS, key)) view.picks.push({ kind: key, value });
  else if (among(TEXTS, key)) view[key] = value;
  else if (among(LISTS, key)) view[key].push(value);
  else if (among(FLAGS, key) && /^[01]$/.test(value)) view[key] = value === "1";
  else if (among(CAMERAS, key) && parseCamera(value)) view[key] = parseCamera(value);
  else if (key === "depth" && /^\d{1,3}$/.test(value)) view.depth = Number(value);
  else return key === "v" && value === String(VERSION);
  return true;
}

/** Never fails: whatever cannot be read is named in `dropped`, and the rest is kept.
 * @param {string} fragment @returns {{ view: View, dropped: string[] }} */
export function decodeView(fragment) {
  const view = defaultView();
  const dropped = [];
  for (const pair of fragment.replace(/^#/, "").split("&").filter(Boolean)) {
    const [key, ...rest] = pair.split("=");
    let understood = false;
    try {
      understood = applyKey(view, key, decodeURIComponent(rest.join("=")));
    } catch (error) {
      if (!(error instanceof URIError)) throw error;
    }
    if (!understood) dropped.push(key === "v" ? `its version (${rest.join("=")})` : `the setting “${key}”`);
  }
  return { view, dropped };
}

/** A link may give more of a file's path than the page's name for it has. @param {View} view @returns {View} */
export function withFileNames(view) {
  /** @param {Pick} pick */
  function named({ kind, value }) {
    const [, lead, path, line] = PLACE_IN[kind]?.exec(value) ?? [];
    return { kind, value: path ? lead + nameFor(path) + line : value };
  }
  return { ...view, picks: view.picks.map(named), file: view.file && nameFor(view.file) };
}

/** @param {string} value `STAGE:ID` @returns {[string, string]} */
export function splitPlace(value) {
  const colon = value.indexOf(":");
  return [value.slice(0, Math.max(colon, 0)), value.slice(colon + 1)];
}

/** @param {string} stage @param {string} id @returns {Pick} */
export const nodePick = (stage, id) => ({ kind: "node", value: `${stage}:${id}` });
