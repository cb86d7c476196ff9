// The foot of the page: how many nodes were traced, and the key to the overlay.
import { el, fill } from "../dom.js";
import { differenceCounts, secondExport } from "../panel/differences.js";

/** @import { Viewer } from "./viewer.js" */

/** @param {Viewer} viewer */
export function createStatus(viewer) {
  const counts = el("span", { class: "counts" });
  const legend = el("span", { class: "legend" });
  viewer.listen(({ progress }) => {
    if (progress) return;
    const overlay = viewer.overlays().find(({ id }) => id === viewer.view.overlay);
    fill(
      legend,
      overlay?.legend.map(([tone, meaning]) => el("span", {}, el("span", { class: `swatch tone-${tone}` }), meaning)),
    );
    const fates = viewer.fates();
    document.body.classList.toggle("matched", Boolean(secondExport(viewer)));
    if (secondExport(viewer)) return fill(counts, differenceCounts(viewer));
    counts.textContent = !fates
      ? ""
      : viewer.remember("counts", [fates], () => {
          const { earlier, later } = fates;
          /** @type {[number, string][]} */
          const parts = [
            [fates.count(later, "kept", "decomposed"), "traced"],
            [fates.count(later, "created"), "created by a pass"],
            [fates.count(later, "unknown"), "origin unknown"],
            [fates.count(earlier, "removed"), "removed"],
          ];
          return parts
            .flatMap(([count, what]) => (count ? `${count.toLocaleString("en-US")} ${what}` : []))
            .join(" · ");
        });
  });
  return el("footer", { class: "status" }, counts, legend);
}
