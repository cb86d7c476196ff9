// Cuts a file down to what the server needs. The weights never leave the browser.
import { cutExcerpt, entryFor, unbundled } from "./excerpt.js";
import { DamagedZip, DEFLATED, listEntries, packedBytes, STORED, writeZip } from "./zip.js";

/** @import { FileEntry } from "../../vendor/zip.js" */
/** @import { Part } from "./zip.js" */

// The same patterns and limits as fromnode_graphs/read/archive.py.
const GRAPH_ENTRY =
  /(?:^|\/)(models\/[^/]+\.json|serialized_exported_program\.json|fromnode\/(?:stages\.json|program\.pte|data\.ptd)|exported_program|export_graph_id|debug_handle_map|delegate_map|edge_dialect_exported_program(?:\/[^/]+)?(?<!_state_dict)(?<!_constants)(?<!_example_inputs))$/;
const RECORDED_EDGE = "edge_dialect_exported_program";
const EXTRA_RECORDED = /^[^\n]+\/[^/]+(?<!_state_dict)(?<!_constants)(?<!_example_inputs)$/;
const NESTED_ARCHIVE = /\.(pt2|zip)$/i;
const LITTER = /(^|\/)(__MACOSX\/|\._)/;
const HEAD_BYTES = 64;
const ARCHIVE_NESTING = 3;
const NESTED_ARCHIVE_BYTES = 64 * 2 ** 30;

const TELLING_NAME = /aotinductor\/|\.pkl$|archive_format$|ETRECORD_V0$/;
const MOST_NAMES = 500;

/** @param {FileEntry} entry */
const nameOf = ({ filename }) => filename.replaceAll("\\", "/");

/** torch stores the graph's JSON as it is; it is sent deflated. @param {Blob} blob @param {FileEntry} entry
 * @returns {Promise<Part>} */
async function graphPart(blob, entry) {
  const plain = entry.compressionMethod === STORED && !entry.encrypted;
  return { name: nameOf(entry), bytes: await packedBytes(blob, entry), from: plain ? undefined : entry };
}

/** @param {Blob} blob @param {FileEntry} entry @param {number} depth */
async function innerArchive(blob, entry, depth) {
  const readable = !entry.encrypted && (entry.compressionMethod === STORED || entry.compressionMethod === DEFLATED);
  if (!readable || depth >= ARCHIVE_NESTING || entry.uncompressedSize > NESTED_ARCHIVE_BYTES) {
    throw new Error("The archives inside this zip are encrypted, too large or too deeply nested; unzip it first.");
  }
  const packed = await packedBytes(blob, entry);
  if (entry.compressionMethod === STORED) return packed;
  return new Response(packed.stream().pipeThrough(new DecompressionStream("deflate-raw"))).blob().catch(() => {
    throw new Error("The browser could not inflate the archive inside this zip; unzip it first.");
  });
}

/** An ETRecord's further programs count only where the record is the whole archive: beside a folder that holds one,
 * other files can be anything.
 * @param {FileEntry[]} entries */
function graphEntries(entries) {
  const isRecord = entries
    .map(nameOf)
    .some((name) => name.startsWith(RECORDED_EDGE) && GRAPH_ENTRY.exec(name)?.[1] === name);
  return entries.filter((entry) => GRAPH_ENTRY.test(nameOf(entry)) || (isRecord && EXTRA_RECORDED.test(nameOf(entry))));
}

/** @param {Blob} blob @param {number} depth @returns {Promise<Part[]>} */
async function parts(blob, depth) {
  const { files, startsLate } = await listEntries(blob);
  const kept = files.filter((entry) => !LITTER.test(nameOf(entry)));
  // Of two entries with one name the last counts, as it does on the server.
  const entries = [...new Map(kept.map((entry) => [nameOf(entry), entry])).values()];
  const graphs = graphEntries(entries);
  if (graphs.length) return Promise.all(graphs.map((entry) => graphPart(blob, entry)));

  const nested = entries.filter((entry) => NESTED_ARCHIVE.test(nameOf(entry)));
  // A .pt2 that lost its end opens as the last zip stored in it.
  if (startsLate && !nested.length) throw new DamagedZip();

  // With no graph, a few names are enough for the server to say what the file is.
  const telling = entries.filter((entry) => TELLING_NAME.test(nameOf(entry)) && !NESTED_ARCHIVE.test(nameOf(entry)));
  /** @type {Part[]} */
  const found = telling.slice(0, MOST_NAMES).map((entry) => ({ name: nameOf(entry), bytes: new Blob() }));
  for (const entry of nested) {
    const inner = await parts(await innerArchive(blob, entry, depth), depth + 1);
    // It stays an archive: in a folder, a record's further programs would not count.
    found.push({ name: nameOf(entry), bytes: await writeZip(inner) });
  }
  return found;
}

/** An archive of the graph entries alone, or of the excerpt of a .pte or .ptd, or, of a file that is no sound zip, its first bytes.
 * @param {Blob} file @returns {Promise<Blob>} */
export async function withoutWeights(file) {
  const shipped = await unbundled(file);
  const name = await entryFor(shipped);
  if (name) return writeZip([{ name, bytes: await cutExcerpt(shipped) }]);
  try {
    return await writeZip(await parts(file, 0));
  } catch (error) {
    if (error instanceof DamagedZip) return file.slice(0, HEAD_BYTES);
    throw error;
  }
}
