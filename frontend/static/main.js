// The entry of the served page: shows what the address names, and decides what a dropped file means.
import { FEATURES } from "./features/all.js";
import { showDeadLink } from "./shell/dead-link.js";
import { needsToken, showRefusal } from "./shell/session.js";
import { showDeadEnd, showSignIn, showStart } from "./shell/start.js";
import { carriedFiles, carryFiles } from "./shell/upload/carry.js";
import { explainOtherName, rememberDrop } from "./shell/upload/same-graph.js";
import { acceptDrops, dumpsAmong, namedByContent, uploadFiles } from "./shell/upload/upload.js";
import { warmUpZip } from "./shell/upload/zip.js";
import { showWorkspace } from "./shell/workspace.js";
import { defaultView, encodeView } from "./state/link.js";
import { Router } from "./state/router.js";
import { serverSupply, statusOf } from "./state/server.js";
import { messageOf, toast } from "./ui/dom.js";

/** @import { Model } from "../schema" */

// Source files and logs are no part of a model, and wait until theirs is open.
const FOR_AN_OPEN_MODEL = /\.(py|log|logcat|err)$/i;

const router = new Router();
const { modelId } = router;
let start = modelId ? null : showStart(open);
/** @type {import("./ui/feature.js").Additions[]} */
let added = [];
let isDead = false;
/** @type {Model | null} */
let opened = null;

/** Each kind of file goes to another feature. @param {File[]} files */
async function handOver(files) {
  for (const alike of Map.groupBy(files, ({ name }) => /\.py$/i.test(name)).values()) await open(alike);
}

/** @param {Model} model */
async function show(model) {
  start = null;
  isDead = false;
  opened = model;
  added = await showWorkspace({ supply: serverSupply(model.id), model, router, features: FEATURES });
  explainOtherName(model);
  handOver(carriedFiles(model.id));
}

/** @param {File[]} files @param {File[]} dumps those among them @param {File[]} waiting @param {string} [tab]
 * @returns {Promise<unknown>} */
async function upload(files, dumps, waiting, tab) {
  const doing = `Reading ${files.map(({ name }) => name).join(" and ")}…`;
  if (start) start.say(doing, false);
  else toast(doing);
  const own = files.filter((file) => !dumps.includes(file));
  const model = await uploadFiles(files, dumps, opened).catch((error) => {
    if (!start || !error.question) throw error;
  });
  // The model's own page asks what a dump leaves open.
  if (!model) return upload(own, [], waiting, "profile").then(() => open(dumps));
  rememberDrop(own, model);
  // A profile that only came along in a recording does not displace the findings.
  const meant = dumps.length || tab ? model : { ...model, profiles: undefined };
  const view = Object.assign(defaultView(), ...FEATURES.map(({ firstView }) => firstView?.(meant)), tab && { tab });
  const isOpen = model.id === router.modelId;
  if (waiting.length && isOpen && !isDead) return handOver(waiting);
  if (waiting.length && !start && !isOpen) await carryFiles(model.id, waiting);
  const fragment = (isDead && location.hash.slice(1)) || encodeView(view);
  if (!(isDead && isOpen) && !router.goToModel(model.id, fragment)) return;
  await show(model);
  await handOver(waiting);
}

/** @param {File[] | Promise<File[]>} coming @param {string} [tab] @returns {Promise<unknown>} */
async function open(coming, tab) {
  try {
    const files = await Promise.all((await coming).map(namedByContent));
    if (!files.length) return;
    performance.mark("dropped");
    document.querySelector(".toast.error")?.remove();
    const dumps = await dumpsAmong(files);
    const own = files.filter((file) => !dumps.includes(file));
    const waiting = files.filter(({ name }) => FOR_AN_OPEN_MODEL.test(name));
    const comesWithItsModel = waiting.length > 0 && waiting.length < files.length;
    for (const { takeFile, takeDumps } of comesWithItsModel ? [] : added) {
      const taken = own.length ? !dumps.length && takeFile?.(files[0], files) : takeDumps?.(dumps);
      if (taken) return await taken;
    }
    if (waiting.length === files.length) throw new Error("Drop the model first, or together with this.");
    /** @param {File} file */
    const isSent = (file) => !waiting.includes(file);
    await upload(files.filter(isSent), dumps, waiting, tab);
  } catch (error) {
    if (start && needsToken(error)) showSignIn();
    else if (start) start.say(messageOf(error), true);
    else showRefusal(error);
  }
}

// The browser would look for the icon again, relative to a model's address, when the start page moves there.
const icon = /** @type {HTMLLinkElement | null} */ (document.querySelector("link[rel=icon]"));
icon?.setAttribute("href", icon.href);

acceptDrops(open);
if (modelId) {
  serverSupply(modelId)
    .model()
    .then(show, (error) => {
      // A link with a key, which is no model's id, takes no upload.
      isDead = statusOf(error) === 404 && /^[0-9a-f]{24}$/.test(modelId);
      if (isDead) showDeadLink(messageOf(error), open);
      else if (needsToken(error)) showSignIn();
      else showDeadEnd("This link opens nothing", messageOf(error));
    });
} else {
  // If the library fails to load, the upload says so.
  warmUpZip().catch(() => {});
}
