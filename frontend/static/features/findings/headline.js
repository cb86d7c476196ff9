// The figures at the top of the Findings tab. Each opens the tab that explains it.
import { bytes, milliseconds } from "../../graph/figures.js";
import { lineKey, methodLabel, placeText } from "../../graph/format.js";
import { sizesIn } from "../../state/findings.js";
import { overlayOf, timesIn } from "../../state/profiles.js";
import { button, el } from "../../ui/dom.js";
import { remark } from "../../ui/parts.js";

/** @import { Report } from "../../../schema" */
/** @import { Owners } from "../../state/open.js" */

/** @param {string} value @param {string} about */
const tileText = (value, about) => [el("strong", {}, value), el("span", { class: "muted" }, about)];

/** @param {Pick<Owners, "store" | "shown">} owners */
function timeTiles({ store, shown }) {
  const [id, profile] = shown.profile() ?? [];
  if (!id || !profile) return [];
  const overlay = overlayOf(id);
  const { total_ms: total, lines, methods } = timesIn(profile, shown.method());
  const isOwn = methods.some((it) => methodLabel(it) === (shown.method() ?? methodLabel(it)));
  const [slowest] = isOwn ? lines : [];
  const run = isOwn ? "for a run" : `for ${methods.map(methodLabel).join(", ")}`;
  const whole = tileText(milliseconds(total), profile.host && isOwn ? "on the host" : run);
  const title = profile.host ? "Measured on the exporting machine, not on a device" : `From ${profile.title}`;
  const tiles = [button(whole, () => store.update({ tab: "profile", overlay }), { "data-key": "figure time", title })];
  if (!slowest) return tiles;
  const pick = () => store.pick([{ kind: "line", value: lineKey(slowest) }], { patch: { tab: "profile", overlay } });
  const attributes = { "data-key": "figure slowest", title: placeText(slowest) };
  return [...tiles, button(tileText(milliseconds(slowest.ms), "slowest line"), pick, attributes)];
}

/** @param {Pick<Owners, "store" | "shown">} owners @param {Report} report */
export function headline({ store, shown }, report) {
  const { estimates } = report;
  const all = estimates ?? report.methods;
  const {
    partitions,
    arena_bytes: arena,
    device_arena_bytes: deviceArena,
    memory_bytes: memory,
    program,
  } = all.find((it) => methodLabel(it) === shown.method()) ?? all[0];
  const [sizes, methods] = [sizesIn(report, shown.method()), all.filter((it) => it.program === program)];
  const delegation = shown.promising("partitions").length > 0 && "delegation";
  const counts = (/** @type {number} */ count) => count.toLocaleString("en-US");
  /** @type {[value: number | undefined, write: (value: number) => string, about: string, tab: string | false][]} */
  const figures = [
    [sizes?.total, bytes, methods.length > 1 ? `file, ${methods.length} methods` : "file", "size"],
    [arena, bytes, "arena", shown.promising("plan").length > 0 && "memory"],
    [deviceArena, bytes, "arena on the GPU", shown.promising("plan").length > 0 && "memory"],
    [memory, bytes, "memory used", false],
    [partitions, counts, partitions === 1 ? "partition" : "partitions", delegation],
  ];
  const tiles = figures.flatMap(([value, write, about, tab]) => {
    if (value === undefined) return [];
    const content = tileText(write(value), about);
    if (!tab) return el("div", {}, content);
    return button(content, () => store.update({ tab, overlay: tab }), { "data-key": `figure ${tab}` });
  });
  tiles.push(...timeTiles({ store, shown }));
  return [
    tiles.length > 0 && el("div", { class: "headline" }, tiles),
    estimates && remark("Estimates, from lowering this file for XNNPACK with the default options."),
  ];
}
