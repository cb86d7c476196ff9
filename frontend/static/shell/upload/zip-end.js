// Finds the end of a zip by the rules of Python's zipfile, so that the browser and the server read the same directory.

const END = { signature: 0x06054b50, bytes: 22 };
const LOCATOR = { signature: 0x07064b50, bytes: 20 };
const END_64 = { signature: 0x06064b50, bytes: 56 };
const DIRECTORY_SIGNATURE = 0x02014b50;
const COMMENT_BYTES = 2 ** 16;

/** @param {Blob} blob */
const viewOf = async (blob) => new DataView(await blob.arrayBuffer());

/** @param {DataView} view @param {number} at @param {number} signature */
const isAt = (view, at, signature) => at >= 0 && at + 4 <= view.byteLength && view.getUint32(at, true) === signature;

/** The archive as zip.js has to see it, or null if it has no directory, for which the server would refuse it too.
 *
 * torch writes zip64's end record into every file, and zip.js heeds it only if the plain one says to. Otherwise it
 * looks for the directory 76 bytes too late, and if an entry happens to start there, it gets every offset wrong.
 * @param {Blob} blob @returns {Promise<Blob | null>} */
export async function withPlainEnding(blob) {
  const tailStart = Math.max(0, blob.size - COMMENT_BYTES - END.bytes - LOCATOR.bytes - END_64.bytes);
  const tail = await viewOf(blob.slice(tailStart));
  let end = tail.byteLength - END.bytes;
  while (end >= 0 && !isAt(tail, end, END.signature)) end--;
  if (end < 0) return null;

  const end64 = end - LOCATOR.bytes - END_64.bytes;
  const isZip64 = isAt(tail, end - LOCATOR.bytes, LOCATOR.signature) && isAt(tail, end64, END_64.signature);
  const size = isZip64 ? Number(tail.getBigUint64(end64 + 40, true)) : tail.getUint32(end + 12, true);
  const start = tailStart + (isZip64 ? end64 : end) - size;
  if (start < 0 || (size && !isAt(await viewOf(blob.slice(start, start + 4)), 0, DIRECTORY_SIGNATURE))) return null;

  // The comment is left off, and counts, size and offset of all ones defer to zip64's.
  const record = new Uint8Array(tail.buffer.slice(end, end + END.bytes)).fill(0, 20);
  return new Blob([blob.slice(0, tailStart + end), isZip64 ? record.fill(0xff, 8, 20) : record]);
}
