// Hands something from a drop to the page of its model, which may be another document in the same tab.

/** A browser may refuse all storage, or that much. @template T @param {(storage: Storage) => T} use */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch (error) {
    if (error instanceof DOMException) return null;
    throw error;
  }
}

/** @param {string} key @param {string} text */
export const carry = (key, text) => withStorage((storage) => storage.setItem(`fromnode ${key}`, text));

/** It is given out once. @param {string} key */
export function takeCarried(key) {
  return withStorage((storage) => {
    const text = storage.getItem(`fromnode ${key}`);
    storage.removeItem(`fromnode ${key}`);
    return text;
  });
}

/** @param {string} modelId @param {File[]} files of text */
export async function carryFiles(modelId, files) {
  const texts = await Promise.all(files.map(async (file) => [file.name, await file.text()]));
  carry(`files ${modelId}`, JSON.stringify(texts));
}

/** @param {string} modelId */
export function carriedFiles(modelId) {
  /** @type {string[][]} */
  const texts = JSON.parse(takeCarried(`files ${modelId}`) ?? "[]");
  return texts.map(([name, text]) => new File([text], name));
}
