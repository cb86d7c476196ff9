// The entry of the served page: shows what the address names, and decides what a dropped file means.
import { FEATURES } from "./features/all.js";
import { needsToken } from "./shell/session.js";
import { showDeadEnd, showSignIn, showStart } from "./shell/start.js";
import { explainOtherName, rememberDrop } from "./shell/upload/same-graph.js";
import { acceptDrops, dumpsAmong, uploadFiles } from "./shell/upload/upload.js";
import { warmUpZip } from "./shell/upload/zip.js";
import { showWorkspace } from "./shell/workspace.js";
import { defaultView, encodeView } from "./state/link.js";
import { Router } from "./state/router.js";
import { serverSupply } from "./state/server.js";
import { messageOf, showError, toast } from "./ui/dom.js";

/** @import { Model } from "../schema" */

const router = new Router();
const { modelId } = router;
let start = modelId ? null : showStart(open);
/** @type {import("./ui/feature.js").Additions[]} */
let added = [];

/** @param {Model} model */
function show(model) {
  start = null;
  added = showWorkspace({ supply: serverSupply(model.id), model, router, features: FEATURES });
  explainOtherName(model);
}

/** @param {File[] | Promise<File[]>} coming */
async function open(coming) {
  try {
    const files = await coming;
    if (!files.length) return;
    performance.mark("dropped");
    const dumps = await dumpsAmong(files);
    const own = files.filter((file) => !dumps.includes(file));
    for (const { takeFile, takeDumps } of added) {
      const taken = own.length ? !dumps.length && takeFile?.(files[0]) : takeDumps?.(dumps);
      if (taken) return await taken;
    }
    const doing = `Reading ${files.map(({ name }) => name).join(" and ")}…`;
    if (start) start.say(doing, false);
    else toast(doing);
    const model = await uploadFiles(files, dumps);
    rememberDrop(own, model);
    const view = Object.assign(defaultView(), ...FEATURES.map(({ firstView }) => firstView?.(model)));
    if (router.goToModel(model.id, encodeView(view))) show(model);
  } catch (error) {
    if (start) start.say(messageOf(error), true);
    else showError(error);
  }
}

// The browser would look for the icon again, relative to a model's address, when the start page moves there.
const icon = /** @type {HTMLLinkElement | null} */ (document.querySelector("link[rel=icon]"));
icon?.setAttribute("href", icon.href);

acceptDrops(open);
if (modelId) {
  serverSupply(modelId)
    .model()
    .then(show, (error) =>
      needsToken(error) ? showSignIn() : showDeadEnd("This link opens nothing", messageOf(error)),
    );
} else {
  // If the library fails to load, the upload says so.
  warmUpZip().catch(() => {});
}
