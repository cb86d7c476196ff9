// The time of each source line, for the gutter.
import { figure } from "../../graph/figures.js";
import { lineKey } from "../../graph/format.js";
import { profileOf, timesIn } from "../../state/profiles.js";

/** @param {Pick<import("../../state/open.js").Owners, "store" | "shown">} owners
 * @returns {import("../../ui/feature.js").Gutter | undefined} */
export function timeGutter({ store, shown }) {
  const [id, profile] = shown.profile() ?? [];
  if (!profile) return undefined;
  const cells = timesIn(profile, shown.method()).lines.map((line) => {
    const text = line.ms < 0.005 ? "<0.01" : line.ms.toFixed(line.ms < 10 ? 2 : line.ms < 1000 ? 1 : 0);
    return /** @type {const} */ ([lineKey(line), { text, title: `${figure(line.ms)} ms in ${profile.title}` }]);
  });
  return {
    title: "ms",
    cells: new Map(cells),
    inUse: !store.view.overlay || profileOf(store.view.overlay) === id,
  };
}
