// The tree of all stacks, and the sums over it. Each sum is one pass over typed arrays, so that a
// million nodes can be weighed again while a time range is dragged.

/** @import { Series, StackData } from "./data.js" */

/**
 * One quantity for each node: of the stacks that end there, and of those that pass through.
 * @typedef {{self: Float64Array, total: Float64Array}} Weights
 */

/** @typedef {{from: number, to: number}} Range of buckets, without `to` */

/**
 * What is selected. Null is all.
 * @typedef {{range: Range | null, thread: number | null, process: number | null}} Scope
 */

export class Stacks {
  /** @param {StackData} data */
  constructor(data) {
    const { up, site } = data.nodes;
    this.data = data;
    this.count = up.length;
    this.parent = new Uint32Array(up).map((distance, node) => node - distance);
    this.site = new Uint32Array(site);
    this.function = this.site.map((index) => data.sites.function[index]);
    this.firstChild = new Uint32Array(this.count);
    this.nextSibling = new Uint32Array(this.count);
    for (let node = this.count - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[this.parent[node]];
      this.firstChild[this.parent[node]] = node;
    }
  }

  /**
   * @param {Float64Array} self
   * @returns {Weights}
   */
  accumulate(self) {
    const total = self.slice();
    for (let node = this.count - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return { self, total };
  }

  /**
   * @param {Series} series
   * @param {Range | null} range
   * @param {boolean[]} threads
   * @param {"value" | "samples"} column
   */
  weigh(series, range, threads, column = "value") {
    const self = new Float64Array(this.count);
    const { from, to } = range ?? { from: 0, to: Infinity };
    const values = series[column];
    for (let i = 0; i < values.length; i++) {
      const bucket = series.bucket[i];
      if (bucket >= from && bucket < to && threads[series.thread[i]])
        self[series.node[i]] += values[i];
    }
    // A pool may seem to have taken more than its chunks hold.
    for (let node = 0; node < this.count; node++) if (self[node] < 0) self[node] = 0;
    return this.accumulate(self);
  }

  /**
   * The part of wall time in which a thread did not run.
   * @param {Weights} weights
   */
  waiting({ self }) {
    const isState = this.data.functions.map(({ kind }) => kind === "state");
    return this.accumulate(self.map((value, node) => (isState[this.function[node]] ? value : 0)));
  }

  /**
   * Moves the cost of system code to the program's innermost frame, as `--user-code` does. A label
   * such as [profiler] keeps its cost, unless it is a runtime's barrier or wait.
   * @param {Weights} weights
   */
  chargeToUser({ self }) {
    const isUser = this.data.functions.map(({ kind }) => kind === "user" || kind === "generated");
    const keeps = this.data.functions.map(
      ({ kind, name }) => kind === "none" && !/ (barrier|wait)\]$/.test(name),
    );
    const userNode = new Uint32Array(this.count);
    const charged = new Float64Array(this.count);
    for (let node = 1; node < this.count; node++) {
      const id = this.function[node];
      userNode[node] = isUser[id] ? node : userNode[this.parent[node]];
      charged[keeps[id] ? node : userNode[node] || node] += self[node];
    }
    return this.accumulate(charged);
  }

  /**
   * Marks each node whose stack holds one of the functions, or of the sites.
   * @param {boolean[]} wanted by key
   * @param {Uint32Array} keys by node
   */
  markStacksWith(wanted, keys = this.function) {
    const marks = new Uint8Array(this.count);
    for (let node = 1; node < this.count; node++)
      marks[node] = wanted[keys[node]] ? 1 : marks[this.parent[node]];
    return marks;
  }

  /**
   * The functions of a stack, from its leaf to its root.
   * @param {number} node
   */
  functionsFrom(node) {
    const ids = [];
    for (; node > 0; node = this.parent[node]) ids.push(this.function[node]);
    return ids;
  }

  /**
   * Marks each node that has no caller with the same key.
   * @param {Uint32Array} keys
   * @param {number} keyCount
   */
  markOutermost(keys, keyCount) {
    const marks = new Uint8Array(this.count);
    const open = new Uint32Array(keyCount);
    for (let node = this.firstChild[0]; node > 0;) {
      marks[node] = open[keys[node]]++ === 0 ? 1 : 0;
      let next = this.firstChild[node];
      for (; next === 0 && node > 0; node = this.parent[node]) {
        open[keys[node]]--;
        next = this.nextSibling[node];
      }
      node = next;
    }
    return marks;
  }
}

/** Sums by function or by line, as `profinj report` does: a recursion counts once. */
export class Grouping {
  /**
   * @param {Stacks} stacks
   * @param {ArrayLike<number>} keyOfSite
   * @param {number} keyCount
   */
  constructor(stacks, keyOfSite, keyCount) {
    this.stacks = stacks;
    this.keyCount = keyCount;
    this.keys = stacks.site.map((site) => keyOfSite[site]);
    this.isOutermost = stacks.markOutermost(this.keys, keyCount);
    this.isState = stacks.data.functions.map(({ kind }) => kind === "state");
  }

  /**
   * @param {Weights} weights by node
   * @returns {Weights} by key
   */
  sum(weights) {
    const { stacks, keys } = this;
    const self = new Float64Array(this.keyCount);
    const total = new Float64Array(this.keyCount);
    for (let node = 1; node < stacks.count; node++) {
      if (weights.total[node] === 0) continue;
      const isState = this.isState[stacks.function[node]] && stacks.parent[node] > 0;
      self[keys[isState ? stacks.parent[node] : node]] += weights.self[node];
      if (this.isOutermost[node] && !isState) total[keys[node]] += weights.total[node];
    }
    return { self, total };
  }
}
