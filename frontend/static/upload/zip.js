// Reads a zip's directory and single entries from a Blob, touching no other bytes, and writes a small zip.

/** @typedef {{ name: string, method: number, encrypted: boolean, crc: number, size: number }} Header */
/** @typedef {Header & { packedSize: number, offset: number }} Entry */

export class DamagedZip extends Error {}

export const STORED = 0;
export const DEFLATED = 8;
const LOCAL = 0x04034b50;
const CENTRAL = 0x02014b50;
const END = 0x06054b50;
const END64 = 0x06064b50;
const LOCATOR64 = 0x07064b50;
const SEE_ZIP64 = 0xffffffff;
const LARGEST_DIRECTORY = 64 * 2 ** 20;

/** @param {Blob} blob @param {number} start @param {number} length */
async function read(blob, start, length) {
  if (start < 0 || start + length > blob.size) throw new DamagedZip();
  return new DataView(await blob.slice(start, start + length).arrayBuffer());
}

/** @param {DataView} view @param {number} at */
const uint64 = (view, at) => Number(view.getBigUint64(at, true));

/** @param {Blob} blob @returns {Promise<{ start: number, size: number, shift: number }>} */
async function findDirectory(blob) {
  const tailStart = Math.max(0, blob.size - 22 - 0xffff);
  const tail = await read(blob, tailStart, blob.size - tailStart);
  let at = tail.byteLength - 22;
  while (at >= 0 && tail.getUint32(at, true) !== END) at--;
  if (at < 0) throw new DamagedZip();
  let [end, size, offset] = [tailStart + at, tail.getUint32(at + 12, true), tail.getUint32(at + 16, true)];
  const wide = end >= 76 ? await read(blob, end - 76, 76) : null;
  if (wide?.getUint32(56, true) === LOCATOR64 && wide.getUint32(0, true) === END64) {
    [end, size, offset] = [end - 76, uint64(wide, 40), uint64(wide, 48)];
  }
  if (size > LARGEST_DIRECTORY) throw new DamagedZip();
  // Anything put in front of the archive shifts every recorded offset.
  return { start: end - size, size, shift: end - size - offset };
}

/** Fills in the numbers that did not fit 32 bits. @param {Entry} entry @param {DataView} extra */
function widen(entry, extra) {
  for (let at = 0; at + 4 <= extra.byteLength; at += 4 + extra.getUint16(at + 2, true)) {
    if (extra.getUint16(at, true) !== 1) continue;
    const fields = /** @type {const} */ (["size", "packedSize", "offset"]).filter((key) => entry[key] === SEE_ZIP64);
    if (at + 4 + 8 * fields.length > extra.byteLength) throw new DamagedZip();
    for (const [index, key] of fields.entries()) entry[key] = uint64(extra, at + 4 + 8 * index);
  }
}

/** @param {Blob} blob @returns {Promise<Entry[]>} */
export async function listEntries(blob) {
  const { start, size, shift } = await findDirectory(blob);
  const view = await read(blob, start, size);
  const decoder = new TextDecoder();
  const entries = [];
  for (let at = 0; at < size; ) {
    if (at + 46 > size || view.getUint32(at, true) !== CENTRAL) throw new DamagedZip();
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) => view.getUint16(at + field, true));
    if (at + 46 + nameLength + extraLength > size) throw new DamagedZip();
    const entry = {
      name: decoder.decode(new Uint8Array(view.buffer, at + 46, nameLength)).replaceAll("\\", "/"),
      encrypted: Boolean(view.getUint16(at + 8, true) & 1),
      method: view.getUint16(at + 10, true),
      crc: view.getUint32(at + 16, true),
      packedSize: view.getUint32(at + 20, true),
      size: view.getUint32(at + 24, true),
      offset: view.getUint32(at + 42, true),
    };
    widen(entry, new DataView(view.buffer, at + 46 + nameLength, extraLength));
    entry.offset += shift;
    entries.push(entry);
    at += 46 + nameLength + extraLength + commentLength;
  }
  return entries;
}

/** An entry's bytes as they lie in the archive. @param {Blob} blob @param {Entry} entry */
export async function packedBytes(blob, entry) {
  const header = await read(blob, entry.offset, 30);
  const start = entry.offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
  if (header.getUint32(0, true) !== LOCAL || start + entry.packedSize > blob.size) throw new DamagedZip();
  return blob.slice(start, start + entry.packedSize);
}

/** @param {[bytes: 2 | 4, value: number][]} fields */
function pack(fields) {
  return Uint8Array.from(
    fields.flatMap(([bytes, value]) => [0, 8, 16, 24].slice(0, bytes).map((bit) => value >>> bit)),
  );
}

/** @param {(Header & { packed: Blob })[]} entries @returns {Blob} */
export function writeZip(entries) {
  /** @type {BlobPart[]} */
  const body = [];
  /** @type {BlobPart[]} */
  const directory = [];
  let offset = 0;
  for (const { name, method, encrypted, crc, size, packed } of entries) {
    const text = new TextEncoder().encode(name);
    const flags = 0x800 | Number(encrypted);
    // biome-ignore format: one record of the zip format
    const shared = pack([[2, 20], [2, flags], [2, method], [4, 0], [4, crc], [4, packed.size], [4, Math.min(size, SEE_ZIP64 - 1)], [2, text.length], [2, 0]]);
    body.push(pack([[4, LOCAL]]), shared, text, packed);
    // biome-ignore format: one record of the zip format
    directory.push(pack([[4, CENTRAL], [2, 20]]), shared, pack([[2, 0], [4, 0], [4, 0], [4, offset]]), text);
    offset += 30 + text.length + packed.size;
  }
  const list = new Blob(directory);
  // biome-ignore format: one record of the zip format
  const end = pack([[4, END], [4, 0], [2, entries.length], [2, entries.length], [4, list.size], [4, offset], [2, 0]]);
  return new Blob([...body, list, end]);
}
