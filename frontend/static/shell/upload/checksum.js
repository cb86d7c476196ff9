// The CRC-32 of a whole file, which zip.js takes of whatever it stores.

/** The archive is thrown away as it is written. @param {Blob} file */
export async function checksumOf(file) {
  const { BlobReader, ZipWriter, configure } = await import("../../vendor/zip.js");
  configure({ useWebWorkers: false });
  const { crc32 } = await new ZipWriter(new WritableStream()).add("file", new BlobReader(file), { level: 0 });
  return crc32 ?? 0;
}
