// The entry of a saved page, which carries its model inside it.
import { FEATURES } from "./features/all.js";
import { showWorkspace } from "./shell/workspace.js";
import { Router } from "./state/router.js";
import { savedSupply } from "./state/server.js";

/** @type {{ model: import("../schema").Model, view: string, documents: Record<string, string> }} */
const { model, view, documents } = JSON.parse(document.getElementById("saved")?.textContent ?? "");

// Its work is done, and the browser's "Save page as" must not take the files along.
document.querySelector("script[src]")?.remove();

showWorkspace({
  supply: savedSupply(model, documents),
  model,
  router: new Router(),
  features: FEATURES,
  savedView: view,
});
