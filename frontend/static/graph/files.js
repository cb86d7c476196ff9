// The names of a model's source files: the same for every viewer, and without the folders that name their owner.

/** By path, as the server gives them. A page shows one model. @type {Map<string, string>} */
let names = new Map();
/** @type {Set<string>} */
let taken = new Set();
/** @type {Set<string | undefined>} */
let shared = new Set();

/** @param {import("../../schema").Model["paths"]} paths */
export function nameFiles(paths) {
  names = new Map(Object.entries(paths ?? {}));
  taken = new Set(names.values());
  const ends = [...taken].map((name) => name.split("/").pop()).sort();
  shared = new Set(ends.filter((name, at) => name === ends[at + 1]));
}

/** A later stage can name a file of the libraries that made it. @param {string} file */
export const shortFile = (file) =>
  names.get(file) ?? file.replaceAll("\\", "/").replace(/^.*\/(?:site|dist)-packages\//, "");

/** The file's own name, with its folders if another file of the model has that name too. @param {string} file */
export function fileLabel(file) {
  const short = shortFile(file);
  const name = short.split("/").pop() ?? short;
  return shared.has(name) ? short : name;
}

/** A link may name a line by the end of its path, unless that is another file's whole name.
 * @param {string} key @param {string} wanted */
export const isNamedBy = (key, wanted) =>
  key === wanted || (key.endsWith(`/${wanted}`) && !taken.has(wanted.replace(/:\d+$/, "")));

/** The name of the file that a longer path means, or else that path. @param {string} path */
export function nameFor(path) {
  if (taken.has(path)) return path;
  const end = `/${path.replace(/^~?\//, "")}`;
  const all = [...names];
  const exact = all.filter(([file]) => `/${file.replaceAll("\\", "/")}`.endsWith(end));
  if (exact.length) return exact.length === 1 ? exact[0][1] : path;
  // A link's reader knows only the names.
  const ends = [...taken].filter((name) => end.endsWith(`/${name}`));
  return ends.sort((a, b) => b.length - a.length)[0] ?? path;
}
