// A recipe with other options is another stage. Its id is written as in fromnode_graphs/kinds.py.

/** @import { Offer } from "../../schema" */

/** @param {Offer} recipe @param {Record<string, string | boolean>} values @returns {Offer} */
export function withOptions({ id, title, holds, options = [] }, values) {
  const changed = options.filter((option) => (values[option.name] ?? option.default) !== option.default);
  return { id: [id, ...changed.map(({ name }) => `${name}-${values[name]}`)].join("--"), title, holds };
}
