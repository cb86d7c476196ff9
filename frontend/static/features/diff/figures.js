// The figures of a diff in words, as commands/diff_text.py has them.
import { bytes, decibels, milliseconds } from "../../graph/figures.js";
import { counted, grouped } from "../../graph/format.js";

/** @import { Change, MethodDiff } from "../../../schema" */

/** @param {number} amount @param {(amount: number) => string} write */
const signed = (amount, write) => `${amount < 0 ? "−" : "+"}${write(Math.abs(amount))}`;

/** @typedef {{ text: string, growth: number }} Amount */

/** @param {Pick<Change, "pte_bytes" | "peak_bytes" | "outside_ops" | "ms">} change @returns {Amount[]} */
export function costsOf({ pte_bytes: size, peak_bytes: peak, outside_ops: outside, ms: time = 0 }) {
  return [
    { text: `${signed(size, bytes)} file`, growth: size },
    { text: `${signed(peak, bytes)} peak`, growth: peak },
    { text: `${signed(outside, (count) => counted(count, "op"))} outside`, growth: outside },
    { text: signed(time, milliseconds), growth: time },
  ].filter(({ growth }) => growth);
}

/** At most seven letters, for the gutter. @param {Change} change */
export function briefCost({ pte_bytes: size, peak_bytes: peak, outside_ops: outside, ms: time, kind }) {
  if (size || peak)
    return signed(size || peak, (count) =>
      bytes(count)
        .replace(/(\d{3})\.\d/, "$1")
        .replace(/ |iB|,/g, ""),
    );
  if (time) return signed(time, (value) => `${value.toFixed(value < 10 ? 1 : 0)}ms`);
  return outside ? signed(outside, (count) => `${count} out`) : kind.slice(0, 7);
}

/** @param {MethodDiff} method @returns {{ name: string, cells: string[], change: Amount | null }[]} */
export function totalsOf({ verdict, pte_bytes, arena_bytes, partitions, outside_ops, sqnr_db, time }) {
  /** @param {string} name @param {unknown} figures @param {(value: number) => string} write */
  function row(name, figures, write) {
    const [before, after] = /** @type {(number | null)[]} */ (figures ?? [null, null]);
    const growth = before === null || after === null ? 0 : after - before;
    const cells = [before, after].map((it) => (it === null ? "–" : write(it)));
    return before === null && after === null
      ? []
      : [{ name, cells, change: growth ? { text: signed(growth, write), growth } : null }];
  }
  /** @param {Amount | null} change @returns {Amount | null} */
  function withSpread(change) {
    if (!time || time.is_noise) return { text: "noise", growth: 0 };
    return change && { ...change, text: `${change.text} ± ${milliseconds(time.spread_ms)}` };
  }
  const turned = verdict[0] !== verdict[1] && verdict[1] === "fails";
  return [
    {
      name: "Verdict",
      cells: verdict.map((it) => String(it ?? "–")),
      change: turned ? { text: "✕", growth: 1 } : null,
    },
    ...row("File", pte_bytes, bytes),
    ...row("Arena", arena_bytes, bytes),
    ...row("Partitions", partitions, grouped),
    ...row("Ops outside", outside_ops, grouped),
    ...row("Accuracy", sqnr_db, decibels).map((it) => ({ ...it, change: null })),
    ...row("Time", time?.ms, milliseconds).map((it) => ({ ...it, change: withSpread(it.change) })),
  ];
}
