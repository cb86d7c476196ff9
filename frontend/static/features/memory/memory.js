// Memory, as a cost: ExecuTorch's plan as tensors over time, and those that are alive at the peak.

import { bytes } from "../../graph/figures.js";
import { clipped, counted, opName, placeText } from "../../graph/format.js";
import { keepEach } from "../../graph/memo.js";
import { append } from "../../graph/stage.js";
import { GETITEM, isOp } from "../../graph/targets.js";
import { nodePick } from "../../state/link.js";
import { el, svg } from "../../ui/dom.js";
import { createFlame } from "../../ui/flame.js";
import { invitation } from "../../ui/invitation.js";
import { remark, section } from "../../ui/parts.js";
import { sortableTable } from "../../ui/table.js";

/** @import { MemoryPlan, PlannedTensor } from "../../../schema" */
/** @import { Ancestry } from "../../graph/ancestry.js" */
/** @import { Stage } from "../../graph/stage.js" */
/** @import { ViewStore } from "../../state/store.js" */
/** @import { Feature, Overlay } from "../../ui/feature.js" */

const [WIDTH, HEIGHT] = [320, 200];
const MOST_LARGEST = 5;

/** An older plan has no clock for the whole program, so only its outermost graph's tensors share a time axis.
 * @param {MemoryPlan} plan */
function timeline({ tensors: planned, devices }) {
  const all = devices ? planned.filter(({ arena }) => devices[arena] === "cpu") : planned;
  const tensors = all.flatMap((tensor) => {
    if (tensor.alive) return { ...tensor, start: tensor.alive[0], end: tensor.alive[1] };
    return tensor.node.includes("/") ? [] : tensor;
  });
  const first = tensors.reduce((least, { start }) => (start ? Math.min(least, start) : least), Infinity);
  const steps = tensors.reduce((most, { end }) => Math.max(most, end), 0) + 1;
  const change = new Float64Array(steps + 1);
  for (const { start, end, size } of tensors) {
    change[start] += size;
    change[end + 1] -= size;
  }
  let [alive, peak, peakStep] = [0, 0, 0];
  change.forEach((delta, step) => {
    alive += delta;
    if (alive > peak) [peak, peakStep] = [alive, step];
  });
  // The steps before the first planned tensor only declare weights.
  return { tensors, from: Math.min(first, peakStep), steps, peak, peakStep, hidden: all.length - tensors.length };
}

/** The sizes of those on the CPU, or of the others, with 0 for the rest. @param {MemoryPlan} plan @param {boolean} onHost */
const arenasOn = ({ arenas, devices }, onHost) =>
  arenas.map((size, index) => ((!devices || devices[index] === "cpu") === onHost ? size : 0));

const timelineOf = keepEach(timeline);

/** @param {MemoryPlan} plan */
function aliveAtPeak(plan) {
  const { tensors, peakStep } = timelineOf(plan);
  return tensors.filter(({ start, end }) => start <= peakStep && peakStep <= end);
}

/** @param {ViewStore} store @param {Stage} stage @param {MemoryPlan} plan @param {Set<string>} selected */
function picture(store, stage, plan, selected) {
  const arenas = arenasOn(plan, true);
  const { tensors, from, steps, peakStep } = timelineOf(plan);
  const total = arenas.reduce((sum, size) => sum + size, 0) || 1;
  /** @param {number} step */
  const x = (step) => ((WIDTH - 8) * Math.max(0, step - from)) / (steps - from);
  const blocks = tensors.map(({ node, made_by = node, arena, offset, size, start, end }) => {
    const below = arenas.slice(0, arena).reduce((sum, other) => sum + other, offset);
    const kind =
      selected.has(node) || selected.has(made_by) ? "picked" : start <= peakStep && peakStep <= end ? "peak" : "";
    const height = (HEIGHT * size) / total;
    const place = {
      x: x(start),
      y: HEIGHT * (1 - below / total) - height,
      width: Math.max(kind ? 4 : 0.6, x(end + 1) - x(start)),
      height: Math.max(0.8, height),
    };
    return svg(
      "rect",
      { class: `tensor ${kind}`, ...place, "data-tensor": node },
      svg("title", {}, `${stage.label(node)}: ${bytes(size)}`),
    );
  });
  /** @param {MouseEvent} event */
  function pick({ target }) {
    const node = /** @type {Element} */ (target).getAttribute("data-tensor");
    if (node) store.pick([nodePick(stage.id, node)]);
  }
  return svg(
    "svg",
    {
      class: "plot",
      viewBox: `0 -14 ${WIDTH} ${HEIGHT + 30}`,
      role: "img",
      "aria-label": "Tensors by address and time",
      onclick: pick,
    },
    svg("path", { class: "rule", d: `M0 0H${WIDTH}M0 ${HEIGHT}H${WIDTH}` }),
    blocks,
    svg("path", { class: "marker", d: `M${x(peakStep + 0.5)} 0V${HEIGHT + 4}` }),
    svg("text", { y: -4 }, `address, up to ${bytes(total)}`),
    svg("text", { x: WIDTH, y: HEIGHT + 13, "text-anchor": "end" }, "time → (the dashed line is the peak)"),
  );
}

/** Whether fromnode lowered it from a bare .pt2, and no file was written. @param {Stage} stage */
const isForeseen = ({ graph }) => Boolean(graph.program) && !graph.program?.file_bytes;

/** @param {PlannedTensor[]} tensors */
const largestFirst = (tensors) => tensors.toSorted((a, b) => b.size - a.size);

/** @param {ViewStore} store @param {Stage} stage @param {string} name @param {PlannedTensor[]} tensors */
function tensorTable(store, stage, name, tensors) {
  /** @param {PlannedTensor} tensor */
  function cell({ node, made_by, scratch }) {
    if (scratch) return [`scratch of ${stage.label(node)}`];
    const maker = stage.node(made_by ?? node);
    const lines = stage.place(maker).lines;
    return [
      made_by ? `${opName(maker)} in ${stage.label(node)}` : stage.label(node),
      maker.values.length === 1 && el("div", { class: "muted mono" }, stage.typeText(maker)),
      el("div", { class: "muted" }, clipped(lines.map(placeText).join(", "), 80)),
    ];
  }
  return sortableTable(
    store,
    name,
    [
      { title: "Node", sort: ({ node }) => node, cell },
      { title: "Size", sort: ({ size }) => size, cell: ({ size }) => bytes(size), numeric: true },
    ],
    tensors,
    ({ node, made_by }) => nodePick(stage.id, made_by ?? node),
  );
}

/** @param {ViewStore} store @param {Stage} stage @param {MemoryPlan} plan
 * @param {Set<string>} selected @param {HTMLElement | null} flame */
function memoryTab(store, stage, plan, selected, flame) {
  const time = timelineOf(plan);
  const [total, onDevice] = [true, false].map((onHost) => arenasOn(plan, onHost).reduce((sum, size) => sum + size, 0));
  return [
    el(
      "header",
      {},
      el("h2", {}, `${bytes(total)} planned`),
      remark(
        `${total.toLocaleString("en-US")} bytes for ${counted(plan.tensors.length, "tensor")}, ` +
          "without the weights and what a backend allocates for itself. " +
          (onDevice ? `Another ${bytes(onDevice)} are planned on the GPU, and are not plotted. ` : "") +
          `This is the plan of the ${stage.title} stage${isForeseen(stage) ? ", an estimate of what you would ship" : ""}.`,
      ),
    ),
    flame,
    picture(store, stage, plan, selected),
    time.hidden > 0 &&
      remark(
        `The plot and the peak leave out ${counted(time.hidden, "tensor")} inside control flow, ` +
          "since an older version of fromnode stored this plan.",
      ),
    section(
      `Alive at the peak${time.hidden ? " outside control flow" : ""}: ${bytes(time.peak)}`,
      tensorTable(store, stage, "Alive at the peak", largestFirst(aliveAtPeak(plan))),
    ),
    section(
      "Largest tensors",
      tensorTable(store, stage, "Largest tensors", largestFirst(plan.tensors).slice(0, MOST_LARGEST)),
    ),
  ];
}

/** @param {Ancestry} ancestry @param {Stage} planned @param {MemoryPlan} plan @returns {Overlay} */
function peakOverlay(ancestry, planned, plan) {
  return {
    id: "memory",
    title: "Memory peak",
    legend: [
      ["purple", "makes a tensor of the peak"],
      ["amber", "one of these ops does"],
    ],
    painter(stage) {
      const across = ancestry.crossing(planned, stage);
      /** @type {Map<string, PlannedTensor[]>} */
      const alive = new Map();
      const certain = new Set();
      for (const tensor of aliveAtPeak(plan)) {
        const found = across((stage !== planned && tensor.made_by) || tensor.node).map((id) => stage.node(id));
        const ops = found.filter((node) => isOp(node) && node.target !== GETITEM);
        const makers = ops.length ? ops : found;
        for (const { id } of makers) append(alive, id, tensor);
        // In another stage a tensor can stand for several ops, of which only one makes it.
        if (makers.length === 1) certain.add(makers[0].id);
      }
      /** @param {{ id: string }[]} nodes */
      function sum(nodes) {
        const size = nodes.flatMap(({ id }) => alive.get(id) ?? []).reduce((total, it) => total + it.size, 0);
        if (!size || stage === planned) return size ? bytes(size) : "";
        return nodes.some(({ id }) => certain.has(id)) ? "at the peak" : "perhaps";
      }
      return {
        paint: (node) =>
          alive.has(node.id) ? { tone: certain.has(node.id) ? "purple" : "amber", text: sum([node]) } : null,
        sum,
      };
    },
  };
}

/** @type {Feature} */
export const memory = {
  start({ store, shown, jobs, documents }) {
    const flame = createFlame({ store, documents }, "memory", {
      basis: () => shown.holder("plan"),
      pieces() {
        const stage = shown.holder("plan");
        if (!stage?.graph.plan) return [];
        return aliveAtPeak(stage.graph.plan).map((it) => ({
          amount: it.size,
          places: [[stage, it.made_by ?? it.node]],
        }));
      },
      write: bytes,
      about: "The peak by",
    });
    function content() {
      const stage = shown.holder("plan");
      const about = "See where ExecuTorch puts each tensor, and which are alive at the peak.";
      if (!stage?.graph.plan) return invitation({ store, shown, jobs }, "plan", about, "Plan the memory");
      const selected = shown.trace().picked.flatMap(([home, id]) => documents.ancestry.crossing(home, stage)(id));
      return memoryTab(store, stage, stage.graph.plan, new Set(selected), flame.content());
    }
    return {
      tab: {
        id: "memory",
        title: "Memory",
        under: "Cost",
        overlay: () => (shown.holder("plan") ? "memory" : ""),
        applies: () => shown.promising("plan").length > 0,
        content,
      },
      row: flame.row,
      overlays() {
        const stage = shown.holder("plan");
        return stage?.graph.plan ? [peakOverlay(documents.ancestry, stage, stage.graph.plan)] : [];
      },
    };
  },
};
