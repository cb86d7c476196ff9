// Runs before the page's own script, which takes a while to compile: a link's model and graphs travel meanwhile.
import { askAhead, modelInAddress, withPatience } from "./state/server.js";

/** @import { Model } from "../schema" */

const id = modelInAddress();
if (id) {
  askAhead(`api/models/${id}`, withPatience(), (/** @type {Model} */ model) => {
    for (const stage of model.stages) {
      if (stage.status === "ready") askAhead(`api/models/${model.id}/stages/${stage.id}/graph`);
    }
  });
}
