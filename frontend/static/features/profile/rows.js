// A profile's four tables as rows of one shape, and the rows of two profiles joined.
import { lineKey, methodLabel, placeText } from "../../graph/format.js";

/** @import { MethodTime, Timed, TimedInstruction, TimedOp } from "../../../schema" */
/** @import { Times } from "../../state/profiles.js" */
/** @import { Pick } from "../../state/link.js" */
/** @typedef {{ key: string, label: string, detail: string, pick: Pick, time: Timed }} Row */
/** @typedef {"Line" | "Module" | "Op" | "Instruction"} Table */

/** @type {Table[]} */
export const TABLES = ["Line", "Module", "Op", "Instruction"];
export const ROW = "time ";

/** @param {number} ms */
export function msText(ms) {
  if (ms < 0.0005) return ms ? "<0.001" : "0";
  const digits = ms >= 100 ? 0 : ms >= 10 ? 1 : ms >= 1 ? 2 : 3;
  return ms.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** @param {string} op */
export const shortOp = (op) => op.replace(/^aten::/, "");

/** @param {string} kind @param {string} name @returns {Pick} */
const rowPick = (kind, name) => ({ kind: "row", value: `${ROW}${kind} ${name}` });

/** @param {MethodTime} method @param {TimedInstruction} call @param {number} inner An index into `inside`, or -1. */
export const callPick = (method, call, inner = -1) =>
  rowPick("call", `${method.stage} ${call.instruction}${call.inside[inner]?.nodes.length ? ` ${inner}` : ""}`);

/** @param {Times} profile @param {Table} table @returns {Row[]} */
export function rowsOf(profile, table) {
  /** @param {string} label @param {string} detail @param {Pick} pick @param {Timed} time @returns {Row} */
  const row = (label, detail, pick, time) => ({ key: pick.value, label, detail, pick, time });
  if (table === "Line") {
    return [
      ...profile.lines.map((it) => row(placeText(it), it.code, { kind: "line", value: lineKey(it) }, it)),
      ...profile.unplaced.map((it) => row("Not placed", it.name, rowPick("unplaced", it.name), it)),
    ];
  }
  if (table === "Module") {
    return profile.modules.map((it) => row(it.name || "In no submodule", "", rowPick("module", it.name), it));
  }
  if (table === "Op") return profile.ops.map((it) => row(shortOp(it.name), "", rowPick("op", it.name), it));
  return profile.methods.flatMap((method) =>
    method.instructions.map((it) => {
      const where = [profile.methods.length > 1 && methodLabel(method), it.line && placeText(it.line)];
      return row(`${it.instruction} ${shortOp(it.op)}`, where.filter(Boolean).join(", "), callPick(method, it), it);
    }),
  );
}

/** The stage ids and node ids that one of these rows stands for.
 * @param {Times} profile @param {string} key @returns {[stage: string, id: string][]} */
export function nodesOfRow(profile, key) {
  const [, kind, name] = /^time (\w+) (.*)$/s.exec(key) ?? [];
  return profile.methods.flatMap((method) =>
    method.instructions.flatMap((call) => {
      /** @param {TimedOp} op @param {number} inner */
      function isMeant(op, inner) {
        if (kind === "call") return callPick(method, call, inner).value === key;
        return { module: op.module, op: op.group, unplaced: op.unplaced }[kind] === name;
      }
      return [call, ...call.inside].flatMap((op, at) =>
        isMeant(op, at - 1)
          ? (op.nodes.length ? op.nodes : call.nodes).map((id) => /** @type {[string, string]} */ ([method.stage, id]))
          : [],
      );
    }),
  );
}

/** @param {Row[]} rows @param {Row[]} others
 * @returns {(Omit<Row, "time"> & { time?: Timed, other?: Timed })[]} the slowest first */
export function joined(rows, others) {
  /** @type {Map<string, Omit<Row, "time"> & { time?: Timed, other?: Timed }>} */
  const all = new Map(rows.map((row) => [row.key, row]));
  for (const { time, ...row } of others) all.set(row.key, { ...(all.get(row.key) ?? row), other: time });
  /** @param {{ time?: Timed, other?: Timed }} row */
  const most = ({ time, other }) => Math.max(time?.ms ?? 0, other?.ms ?? 0);
  return [...all.values()].sort((a, b) => most(b) - most(a));
}

/** Time that no other piece holds.
 * @param {MethodTime} method @param {import("../../graph/stage.js").Stage | undefined} stage
 * @returns {import("../../graph/flame.js").Piece[]} */
export function piecesOf({ ms, instructions }, stage) {
  /** @param {{ ms: number }[]} parts */
  const sum = (parts) => parts.reduce((total, it) => total + it.ms, 0);
  /** @param {number} amount @param {string[]} ids @param {string} name @returns {import("../../graph/flame.js").Piece} */
  const piece = (amount, ids, name) => ({ amount, name, places: stage ? ids.map((id) => [stage, id]) : [] });
  const ofCalls = instructions.flatMap(({ ms: whole, nodes, inside, op }) => {
    const placed = inside.filter((it) => it.nodes.length);
    const rest = piece(
      whole - sum(placed),
      placed.length ? placed.flatMap((it) => it.nodes) : nodes,
      `(${shortOp(op)})`,
    );
    return [...placed.map((it) => piece(it.ms, it.nodes, `(${it.op})`)), rest];
  });
  return [...ofCalls, piece(ms - sum(instructions), [], "(between instructions)")];
}
