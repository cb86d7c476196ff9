// Decides which page this address is, and what a dropped file means.
import { modelPage, ROOT, serverSupply } from "./api.js";
import { messageOf, showError, toast } from "./dom.js";
import { attachTable } from "./panel/numbers.js";
import { needsToken, showDeadEnd, showSignIn, showStart } from "./start.js";
import { acceptDrops, uploadOneOrTwo } from "./upload/upload.js";
import { showViewer } from "./viewer/page.js";

const TABLE = /\.(csv|tsv|txt|jsonl?)$/i;

const { pathname } = location;
const modelId = pathname.slice(ROOT?.pathname.length).match(/^m\/([^/]+)/)?.[1];
let start = modelId ? null : showStart(open);
/** @type {import("./viewer/viewer.js").Viewer | null} */
let viewer = null;

/** @param {File[] | Promise<File[]>} coming */
async function open(coming) {
  try {
    const files = await coming;
    if (!files.length) return;
    performance.mark("dropped");
    if (viewer && TABLE.test(files[0].name)) return await attachTable(viewer, files[0]);
    const doing = `Reading ${files.map(({ name }) => name).join(" and ")}…`;
    if (start) start.say(doing, false);
    else toast(doing);
    const model = await uploadOneOrTwo(files);
    const fragment = model.stages[1]?.id === "second" ? "#tab=differences&overlay=differences" : "";
    if (!start) return location.assign(modelPage(model.id) + fragment);
    // The first model is shown without loading the page again.
    start = null;
    history.pushState(null, "", modelPage(model.id) + fragment);
    addEventListener("popstate", () => location.pathname === pathname && location.reload());
    viewer = showViewer(serverSupply(model.id), model, fragment);
  } catch (error) {
    if (start) start.say(messageOf(error), true);
    else showError(error);
  }
}

acceptDrops(open);
if (modelId) {
  const supply = serverSupply(modelId);
  supply.model().then(
    (model) => {
      viewer = showViewer(supply, model, location.hash);
    },
    (error) => (needsToken(error) ? showSignIn() : showDeadEnd("This link opens nothing", messageOf(error))),
  );
}
