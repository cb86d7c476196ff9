// The foot of the page: the features' figures, and the overlay with its key.
import { afterPaint, el, fill } from "../ui/dom.js";

/** @import { ViewStore } from "../state/store.js" */
/** @import { Overlay } from "../ui/feature.js" */

/** @param {ViewStore} store @param {() => Overlay | undefined} overlay
 * @param {HTMLElement} chooser of an overlay @param {() => string[]} summaries */
export function createStatus(store, overlay, chooser, summaries) {
  const counts = el("span", { class: "counts" });
  const legend = el("span", { class: "legend" });
  /** @param {[string, string]} entry */
  const key = ([tone, meaning]) => el("span", {}, el("span", { class: `swatch tone-${tone}` }), meaning);
  store.subscribe(() => fill(legend, overlay()?.legend.map(key)));
  store.subscribe(afterPaint(() => fill(counts, summaries().join(" · "))));
  return el("footer", { class: "status" }, counts, legend, chooser);
}
