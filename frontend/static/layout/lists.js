// Many short lists of numbers in two arrays. As objects of their own, they would cost the collector more than the layout.

export class Lists {
  /** @param {number} count of lists @param {ArrayLike<number>} keys the list of each value, or -1 for none
   * @param {ArrayLike<number>} [values] by default, the positions of the keys */
  constructor(count, keys, values) {
    const starts = new Int32Array(count + 1);
    for (let at = 0; at < keys.length; at++) if (keys[at] >= 0) starts[keys[at]]++;
    for (let key = 1; key <= count; key++) starts[key] += starts[key - 1];
    this.values = new Int32Array(starts[count]);
    for (let at = keys.length - 1; at >= 0; at--) {
      if (keys[at] >= 0) this.values[--starts[keys[at]]] = values ? values[at] : at;
    }
    this.starts = starts;
  }

  /** @param {number} key */
  size(key) {
    return this.starts[key + 1] - this.starts[key];
  }

  /** @param {number} key */
  of(key) {
    /** @type {number[]} */
    const list = new Array(this.size(key));
    for (let at = 0; at < list.length; at++) list[at] = this.values[this.starts[key] + at];
    return list;
  }

  /** @param {number} key @param {(value: number) => boolean} test */
  some(key, test) {
    for (let at = this.starts[key]; at < this.starts[key + 1]; at++) if (test(this.values[at])) return true;
    return false;
  }
}
