// zip.js, for a file that may be many gigabytes: it reads the directory and the entries asked for, and no other bytes.
import { withPlainEnding } from "./zip-end.js";

/** @import { FileEntry } from "../../vendor/zip.js" */
/** An entry to write. With `from`, `bytes` are that entry's as they lay in its archive, still packed.
 * @typedef {{ name: string, bytes: Blob, from?: FileEntry }} Part */

/** The server would refuse this file too. */
export class DamagedZip extends Error {}

export const STORED = 0;
export const DEFLATED = 8;

/** Only an upload needs the library, so it is not a part of the joined script. */
async function loadZipLibrary() {
  const zip = await import("../../vendor/zip.js").catch(() => {
    throw new Error("A part of this page did not load; check that fromnode is still running, and reload it.");
  });
  // The browser's own compression streams do the work, so the library's worker and WebAssembly are not shipped.
  zip.configure({ useWebWorkers: false });
  return zip;
}

/** That zip.js fails is no proof of damage. The browser's own errors say that the file cannot be read at all.
 * @param {Error} error @returns {never} */
function cannotCut(error) {
  if (error instanceof DOMException) throw error;
  throw new Error(
    `The browser could not take the weights out of this zip (${error.message}), so nothing was sent; ` +
      "open it with 'fromnode FILE', or send it to a team's server with 'fromnode push'.",
  );
}

/** @param {Blob} blob @returns {Promise<{ files: FileEntry[], startsLate: boolean }>} */
export async function listEntries(blob) {
  const [{ BlobReader, ZipReader }, archive] = await Promise.all([loadZipLibrary(), withPlainEnding(blob)]);
  if (!archive) throw new DamagedZip();
  // Nothing is written to a disk under these names, and the server judges what is sent.
  const reader = new ZipReader(new BlobReader(archive), { strictness: "tolerant", filenameValidation: "tolerant" });
  const entries = await reader.getEntries().catch(cannotCut);
  return {
    files: entries.flatMap((entry) => (entry.directory ? [] : entry)),
    startsLate: entries.length > 0 && entries.every(({ offset }) => offset > 0),
  };
}

/** An entry's bytes as they lie in the archive, as a slice that copies none of them.
 * @param {Blob} blob @param {FileEntry} entry */
export async function packedBytes(blob, entry) {
  // This reads the entry's local header, and stops before its data.
  await entry.getData(new WritableStream(), { passThrough: true, checkOverlappingEntryOnly: true }).catch(cannotCut);
  const start = entry.localDirectory?.dataOffset ?? 0;
  return blob.slice(start, start + entry.compressedSize);
}

/** @param {Part[]} parts @returns {Promise<Blob>} */
export async function writeZip(parts) {
  const { BlobReader, BlobWriter, ZipWriter } = await loadZipLibrary();
  const writer = new ZipWriter(new BlobWriter());
  for (const { name, bytes, from } of parts) {
    const asPacked = from && {
      passThrough: true,
      compressionMethod: from.compressionMethod,
      uncompressedSize: from.uncompressedSize,
      signature: from.signature,
      encrypted: from.encrypted,
      zipCrypto: from.encrypted,
    };
    await writer.add(name, new BlobReader(bytes), asPacked).catch(cannotCut);
  }
  return writer.close();
}

/** Loads the library and runs it once while the user chooses a file: its first run takes twice as long as the next. */
export async function warmUpZip() {
  const archive = await writeZip([{ name: "warm", bytes: new Blob(["up"]) }]);
  await packedBytes(archive, (await listEntries(archive)).files[0]);
}
