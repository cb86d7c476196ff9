// The parts of a .pte or .ptd that describe it: the same bytes as fromnode_graphs/read/pte/excerpt.py cuts out.
// The server judges the file. Of one that is not sound, it gets as much as it needs to say why.
import { keepEach } from "../../graph/memo.js";
import { checksumOf } from "./checksum.js";

const PROGRAM_ENTRY = "fromnode/program.pte";
const DATA_ENTRY = "fromnode/data.ptd";
const HEAD_BYTES = 48;
const BUNDLE_HEAD_BYTES = 4096;
const PROGRAM_MIB = 128;
const IN_SEGMENT = 1;
const TENSOR = 5;
const MOST_SCALARS = 10_000;
/** By the code of each dtype that lowering gives to a Python number. @type {Record<number, number>} */
const SCALAR_WIDTHS = { 3: 4, 4: 8, 6: 4, 7: 8 };

/** @param {Blob} blob */
const viewOf = async (blob) => new DataView(await blob.arrayBuffer());

/** @param {DataView} view @param {number} at */
const fourLetters = ({ buffer }, at) => String.fromCharCode(...new Uint8Array(buffer.slice(at, at + 4)));

/** A number that is too large to be exact is past the end of any file. @param {DataView} view @param {number} at */
const long = (view, at) => Number(view.getBigUint64(at, true));

/** @param {number[]} numbers */
const longs = (...numbers) => BigUint64Array.from(numbers, BigInt);

/** A file's first bytes, read once: each read waits for another process. */
export const headOf = keepEach((/** @type {Blob} */ file) => viewOf(file.slice(0, HEAD_BYTES)));

/** Under which name an archive holds the file's excerpt, if it is a .pte or a .ptd. @param {Blob} file */
export async function entryFor(file) {
  const kind = /^(ET|FT)\d{1,2}$/.exec(fourLetters(await headOf(file), 4))?.[1];
  return kind && (kind === "ET" ? PROGRAM_ENTRY : DATA_ENTRY);
}

/** @param {DataView} head @param {number} size */
function descriptionEnd(head, size) {
  const header = fourLetters(head, 8);
  if (header === "FH01") return long(head, 16) + long(head, 24);
  return header === "eh00" ? long(head, 16) : size;
}

/** The tables of a flatbuffer, each known by its position. Reading outside the buffer throws a RangeError. */
class Flat {
  /** @param {DataView} view */
  constructor(view) {
    this.view = view;
    // Many tables can point to one vector, so a small buffer could otherwise take for ever.
    this.allowance = view.byteLength + 1024;
  }

  /** @param {number} at */
  follow(at) {
    return at + this.view.getUint32(at, true);
  }

  /** @param {number} table @param {number} field @returns {number} its position, or 0 if it is absent */
  field(table, field) {
    const [layout, slot] = [table - this.view.getInt32(table, true), 4 + 2 * field];
    const offset = slot < this.view.getUint16(layout, true) ? this.view.getUint16(layout + slot, true) : 0;
    return offset && table + offset;
  }

  /** @param {number} table @param {number} field @param {(at: number) => number} read */
  number(table, field, read) {
    const at = this.field(table, field);
    return at && read(at);
  }

  /** @param {number} table @param {number} field */
  child(table, field) {
    return this.number(table, field, (at) => this.follow(at));
  }

  /** @param {number} vector */
  count(vector) {
    return vector && this.view.getUint32(vector, true);
  }

  /** @param {number} table @param {number} field */
  children(table, field) {
    const vector = this.child(table, field);
    const length = this.count(vector);
    this.allowance -= length;
    if (this.allowance < 0 || vector + 4 * length > this.view.byteLength) throw new RangeError();
    return Array.from({ length }, (_, index) => this.follow(vector + 4 + 4 * index));
  }
}

/** @param {Flat} flat @param {number[]} segments @param {number} index @param {number} base */
function segmentAt(flat, segments, index, base) {
  if (index >= segments.length) throw new RangeError();
  const [offset, length] = [0, 1].map((field) => flat.number(segments[index], field, (at) => long(flat.view, at)));
  return { start: base + offset, length };
}

/** The .pte inside a BundledProgram, or else the file itself. @param {Blob} file */
export async function unbundled(file) {
  if (fourLetters(await headOf(file), 4) !== "BP08") return file;
  try {
    const flat = new Flat(await viewOf(file.slice(0, BUNDLE_HEAD_BYTES)));
    const start = flat.child(flat.follow(0), 2) + 4;
    const end = start + (await viewOf(file.slice(start - 4, start))).getUint32(0, true);
    if (start > 4 && end <= file.size) return file.slice(start, end);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw new Error("This BundledProgram is damaged or cut off; copy or download it again.");
}

/** The start and length of each constant that has no dimensions, such as the 0.5 of `x * 0.5`.
 * @param {DataView} view @param {number} base */
function scalarsOf(view, base) {
  const flat = new Flat(view);
  const root = flat.follow(0);
  const [segments, constants] = [flat.children(root, 4), flat.child(root, 5)];
  const offsets = constants && flat.child(constants, 1);
  /** @param {number} table @param {number} field */
  const unsigned = (table, field) => flat.number(table, field, (at) => view.getUint32(at, true));
  /** @param {number} table */
  const kindOf = (table) => flat.number(table, 0, (at) => view.getUint8(at));
  const values = flat.count(offsets) ? flat.children(root, 1).flatMap((plan) => flat.children(plan, 2)) : [];
  return values.flatMap((value) => {
    const tensor = kindOf(value) === TENSOR && flat.child(value, 1);
    const [number, width] = tensor ? [unsigned(tensor, 5), SCALAR_WIDTHS[kindOf(tensor)]] : [];
    if (!tensor || !number || number >= flat.count(offsets) || !width) return [];
    if (flat.count(flat.child(tensor, 2)) || flat.field(tensor, 6)) return [];
    const { start, length } = segmentAt(flat, segments, unsigned(constants, 0), base);
    const offset = long(view, offsets + 4 + 8 * number);
    return offset < length ? { start: start + offset, length: Math.min(width, length - offset) } : [];
  });
}

/** The start and length of each delegate's blob that lies in a segment. @param {DataView} view @param {number} base */
function blobsOf(view, base) {
  const flat = new Flat(view);
  const root = flat.follow(0);
  const segments = flat.children(root, 4);
  const delegates = flat.children(root, 1).flatMap((plan) => flat.children(plan, 7));
  const indexes = delegates.flatMap((delegate) => {
    const place = flat.child(delegate, 1);
    if (!place || flat.number(place, 0, (at) => view.getInt8(at)) !== IN_SEGMENT) return [];
    return flat.number(place, 1, (at) => view.getUint32(at, true));
  });
  return [...new Set(indexes)].map((index) => segmentAt(flat, segments, index, base));
}

/** Calls `take` for the start of each XNNPACK blob, up to the end of its flatbuffer. Its weights follow that.
 * Then it does for each scalar.
 * @param {Blob} file @param {DataView} description @param {number} base
 * @param {(start: number, length: number) => void} take */
async function findPieces(file, description, base, take) {
  const taken = new Set([0]);
  for (const { start, length } of blobsOf(description, base)) {
    if (!length || taken.has(start) || start + length > file.size) continue;
    const head = await viewOf(file.slice(start, start + Math.min(HEAD_BYTES, length)));
    const size = fourLetters(head, 4) === "XH00" ? head.getUint32(14, true) : 0;
    if (!size) continue;
    taken.add(start);
    take(start, Math.min(head.getUint32(10, true) + size, length));
  }
  for (const { start, length } of scalarsOf(description, base)) {
    if (taken.has(start) || start + length > file.size || taken.size >= MOST_SCALARS) continue;
    taken.add(start);
    take(start, length);
  }
}

/** The file's size, and then pieces: each its offset, its length and its bytes. A .pte's checksum comes last.
 * @param {Blob} file */
export async function cutExcerpt(file) {
  const padded = await viewOf(new Blob([file.slice(0, HEAD_BYTES), new Uint8Array(HEAD_BYTES)]));
  const [schema, end] = [fourLetters(padded, 4), descriptionEnd(padded, file.size)];
  /** @type {[start: number, length: number][]} */
  const pieces = [];
  let room = PROGRAM_MIB * 2 ** 20;
  /** @param {number} start @param {number} length */
  function take(start, length) {
    room -= length;
    if (room < 0) {
      throw new Error(
        `This file takes over ${PROGRAM_MIB} MiB to describe its program; ` +
          "write it with extract_delegate_segments=True, or export a part of the model.",
      );
    }
    pieces.push([start, length]);
  }

  const isReadable = ["ET12", "FT01"].includes(schema) && end >= HEAD_BYTES && end <= file.size;
  take(0, isReadable ? end : Math.min(HEAD_BYTES, file.size));
  const checksum = [];
  if (isReadable && schema === "ET12") {
    await findPieces(file, await viewOf(file.slice(0, end)), long(padded, 24), take).catch((error) => {
      if (!(error instanceof RangeError)) throw error;
    });
    checksum.push(longs(file.size, 4), Uint32Array.of(await checksumOf(file)));
  }
  pieces.sort(([a], [b]) => a - b);
  return new Blob([
    longs(file.size),
    ...pieces.flatMap(([start, length]) => [longs(start, length), file.slice(start, start + length)]),
    ...checksum,
  ]);
}
