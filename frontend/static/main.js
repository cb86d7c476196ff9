// Decides which page this address is.
import { modelPage, ROOT, serverSupply } from "./api.js";
import { messageOf, showError, toast } from "./dom.js";
import { showDeadEnd, showStart } from "./start.js";
import { acceptDrops, upload } from "./upload/upload.js";
import { showViewer } from "./viewer/page.js";

const { pathname } = location;
const modelId = pathname.slice(ROOT?.pathname.length).match(/^m\/([^/]+)/)?.[1];
let start = modelId ? null : showStart(open);

/** @param {File[] | Promise<File[]>} coming */
async function open(coming) {
  try {
    const [file] = await coming;
    if (!file) return;
    performance.mark("dropped");
    if (start) start.say(`Reading ${file.name}…`, false);
    else toast(`Reading ${file.name}…`);
    const model = await upload(file);
    if (!start) return location.assign(modelPage(model.id));
    // The first model is shown without loading the page again.
    start = null;
    history.pushState(null, "", modelPage(model.id));
    addEventListener("popstate", () => location.pathname === pathname && location.reload());
    showViewer(serverSupply(model.id), model, "");
  } catch (error) {
    if (start) start.say(messageOf(error), true);
    else showError(error);
  }
}

acceptDrops(open);
if (modelId) {
  const supply = serverSupply(modelId);
  supply.model().then(
    (model) => showViewer(supply, model, location.hash),
    (error) => showDeadEnd("This link opens nothing", messageOf(error)),
  );
}
