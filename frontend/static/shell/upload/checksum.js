// The CRC-32 of a whole file. zip.js has one, but only behind its writer, which takes twice as long over a gigabyte.

const POLYNOMIAL = 0xedb88320;
/** Eight tables of 256: what a byte adds to the sum when 0 to 7 more bytes follow it. */
const TABLE = new Int32Array(8 * 256);
for (let at = 0; at < TABLE.length; at++) {
  let sum = at < 256 ? at : TABLE[at - 256];
  for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? POLYNOMIAL : 0);
  TABLE[at] = sum;
}

/** @param {number} word four bytes @param {number} from the start of the table for the last of them */
const ofWord = (word, from) =>
  TABLE[from + 768 + (word & 255)] ^
  TABLE[from + 512 + ((word >>> 8) & 255)] ^
  TABLE[from + 256 + ((word >>> 16) & 255)] ^
  TABLE[from + (word >>> 24)];

/** @param {number} before @param {Uint8Array} bytes */
function extended(before, bytes) {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [sum, at] = [before, 0];
  for (const end = bytes.length - 8; at <= end; at += 8) {
    sum = ofWord(sum ^ words.getInt32(at, true), 1024) ^ ofWord(words.getInt32(at + 4, true), 0);
  }
  for (; at < bytes.length; at++) sum = (sum >>> 8) ^ TABLE[(sum ^ bytes[at]) & 255];
  return sum;
}

/** @param {Blob} file */
export async function checksumOf(file) {
  const reader = file.stream().getReader();
  let sum = -1;
  for (let read = await reader.read(); !read.done; read = await reader.read()) sum = extended(sum, read.value);
  return ~sum >>> 0;
}
