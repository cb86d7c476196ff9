// Cuts a file down to what the server needs. The weights never leave the browser.
import { DamagedZip, DEFLATED, listEntries, packedBytes, STORED, writeZip } from "./zip.js";

/** @import { Entry, Header } from "./zip.js" */
/** @typedef {Header & { packed: Blob }} Part */

// The same patterns and limits as fromnode_graphs/read/archive.py.
const GRAPH_ENTRY =
  /(?:^|\/)(models\/[^/]+\.json|serialized_exported_program\.json|fromnode\/stages\.json|exported_program|export_graph_id|edge_dialect_exported_program(?:\/[^/]+)?(?<!_state_dict)(?<!_constants)(?<!_example_inputs))$/;
const NESTED_ARCHIVE = /\.(pt2|zip)$/i;
const LITTER = /(^|\/)(__MACOSX\/|\._)/;
const HEAD_BYTES = 64;
const ARCHIVE_NESTING = 3;
const NESTED_ARCHIVE_BYTES = 64 * 2 ** 30;

const TELLING_NAME = /aotinductor\/|\.pkl$|archive_format$|ETRECORD_V0$/;
const MOST_NAMES = 500;

/** @param {Blob} blob @param {CompressionStream | DecompressionStream} stream */
const through = (blob, stream) => new Response(blob.stream().pipeThrough(stream)).blob();

/** @param {Blob} blob @param {Entry} entry @returns {Promise<Part>} */
async function graphPart(blob, entry) {
  const packed = await packedBytes(blob, entry);
  if (entry.method !== STORED || entry.encrypted) return { ...entry, packed };
  return { ...entry, method: DEFLATED, packed: await through(packed, new CompressionStream("deflate-raw")) };
}

/** @param {Blob} blob @param {Entry} entry @param {number} depth */
async function innerArchive(blob, entry, depth) {
  const readable = !entry.encrypted && (entry.method === STORED || entry.method === DEFLATED);
  if (!readable || depth >= ARCHIVE_NESTING || entry.size > NESTED_ARCHIVE_BYTES) {
    throw new Error("The archives inside this zip are encrypted, too large or too deeply nested; unzip it first.");
  }
  const packed = await packedBytes(blob, entry);
  if (entry.method === STORED) return packed;
  return through(packed, new DecompressionStream("deflate-raw")).catch(() => {
    throw new Error("The archive inside this zip is damaged, or too large to inflate here; unzip it first.");
  });
}

/** @param {Blob} blob @param {number} depth @returns {Promise<Part[]>} */
async function parts(blob, depth) {
  const entries = (await listEntries(blob)).filter(({ name }) => !LITTER.test(name));
  const graphs = entries.filter(({ name }) => GRAPH_ENTRY.test(name));
  if (graphs.length) return Promise.all(graphs.map((entry) => graphPart(blob, entry)));

  // With no graph, a few names are enough for the server to say what the file is.
  const telling = entries.filter(({ name }) => TELLING_NAME.test(name) && !NESTED_ARCHIVE.test(name));
  const empty = { method: STORED, encrypted: false, crc: 0, size: 0, packed: new Blob() };
  const found = telling.slice(0, MOST_NAMES).map(({ name }) => ({ name, ...empty }));
  for (const entry of entries.filter(({ name }) => NESTED_ARCHIVE.test(name))) {
    const inner = await parts(await innerArchive(blob, entry, depth), depth + 1);
    for (const part of inner) found.push({ ...part, name: `${entry.name}/${part.name}` });
  }
  return found;
}

/** An archive of the graph entries alone or, of a file that is no sound zip, its first bytes.
 * @param {Blob} file @returns {Promise<Blob>} */
export async function withoutWeights(file) {
  try {
    return writeZip(await parts(file, 0));
  } catch (error) {
    if (error instanceof DamagedZip) return file.slice(0, HEAD_BYTES);
    throw error;
  }
}
