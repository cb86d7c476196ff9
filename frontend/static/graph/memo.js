// Keeps results, so that what is derived from the view is not worked out again at every drawing.

/** Keeps the last result, until an argument is another object or value.
 * @template {unknown[]} A @template R @param {(...inputs: A) => R} compute @returns {(...inputs: A) => R} */
export function keepLast(compute) {
  /** @type {{ inputs: A, result: R } | undefined} */
  let last;
  return (...inputs) => {
    if (!last || inputs.some((input, index) => input !== last?.inputs[index])) {
      last = { inputs, result: compute(...inputs) };
    }
    return last.result;
  };
}

/** Keeps the last result for each first argument, such as a stage.
 * @template {[object, ...unknown[]]} A @template R @param {(...inputs: A) => R} compute @returns {(...inputs: A) => R} */
export function keepEach(compute) {
  /** @type {WeakMap<object, (...inputs: A) => R>} */
  const kept = new WeakMap();
  return (...inputs) => {
    const own = kept.get(inputs[0]) ?? keepLast(compute);
    kept.set(inputs[0], own);
    return own(...inputs);
  };
}
