// What each lane of the timeline shows, bucket by bucket.

/** @import { ProfileData, Series, Unit } from "./data.js" */

/**
 * @typedef {object} Layer
 * @property {string} name
 * @property {string} colour a variable of the style sheet
 * @property {ArrayLike<number>} values
 */

/**
 * @typedef {object} Lane
 * @property {string} label
 * @property {number | "others" | null} thread
 * @property {Unit} unit
 * @property {number} top the value that fills it
 * @property {Layer[]} layers from the back to the front
 */

const NEGLIGIBLE_SHARE = 0.002;

/** @param {ArrayLike<number>} values */
function largest(values) {
  return Math.max(0, ...Array.from(values));
}

/**
 * A sample of time ends at its bucket, and may be longer than one: the rest came before.
 * @param {Float64Array} values
 * @param {number} capacity
 */
function spreadBack(values, capacity) {
  for (let bucket = values.length - 1; bucket > 0; bucket--) {
    values[bucket - 1] += Math.max(0, values[bucket] - capacity);
    values[bucket] = Math.min(values[bucket], capacity);
  }
}

/**
 * The busiest first, without those that together have next to nothing.
 * @param {Series} series
 * @param {boolean[]} shown for each thread
 */
function busyThreads({ thread, value }, shown) {
  const totals = new Float64Array(shown.length);
  for (let i = 0; i < value.length; i++) if (shown[thread[i]]) totals[thread[i]] += value[i];
  const ranked = [...totals.entries()].filter(([, total]) => total > 0).sort((a, b) => b[1] - a[1]);
  let spare = NEGLIGIBLE_SHARE * ranked.reduce((sum, [, total]) => sum + total, 0);
  while (ranked.length > 1 && (spare -= ranked[ranked.length - 1][1]) > 0) ranked.pop();
  return ranked.map(([thread]) => thread);
}

/**
 * The layers of a thread's lane. Each has the stacks that it marks, or else all.
 * @param {ProfileData} data
 * @param {Series} series
 * @param {Uint8Array | null} found
 * @returns {{name: string, colour: string, marks: Uint8Array | null}[]}
 */
function threadLayers({ nodes, sites, functions }, series, found) {
  const isWall = series.name === "wall";
  const layers = [{ name: series.title, colour: isWall ? "waiting" : "thread", marks: null }];
  const isRunning = (/** @type {number} */ site) =>
    Number(functions[sites.function[site]]?.kind !== "state");
  return [
    ...layers,
    ...(isWall
      ? [{ name: "Running", colour: "thread", marks: Uint8Array.from(nodes.site, isRunning) }]
      : []),
    ...(found ? [{ name: "Matching", colour: "match-strong", marks: found }] : []),
  ];
}

/**
 * @param {Series} series
 * @param {Uint8Array | null} marks
 * @param {(Float64Array | undefined)[]} sums for each thread, the buckets that it adds to
 */
function addByThread({ thread, bucket, node, value }, marks, sums) {
  for (let i = 0; i < value.length; i++) {
    const sum = sums[thread[i]];
    if (sum && (!marks || marks[node[i]])) sum[bucket[i]] += value[i];
  }
}

/**
 * A lane for each of the busiest threads, and one for all the others.
 * @param {ProfileData} data
 * @param {Series} series
 * @param {Uint8Array | null} found marks the stacks that the search finds
 * @param {boolean[]} shown for each thread
 * @param {number} limit
 * @returns {Lane[]}
 */
export function threadLanes(data, series, found, shown, limit) {
  const busy = busyThreads(series, shown);
  const others = busy.length > limit + 1 ? busy.splice(limit) : [];
  const groups = [...busy.map((thread) => [thread]), others].filter(({ length }) => length > 0);
  const isTime = series.unit === "ns";

  const layers = threadLayers(data, series, found).map(({ name, colour, marks }) => {
    const sums = groups.map(() => new Float64Array(data.bucket_count));
    const sumOf = new Array(data.threads.length);
    groups.forEach((group, index) => group.forEach((thread) => (sumOf[thread] = sums[index])));
    addByThread(series, marks, sumOf);
    if (isTime)
      sums.forEach((values, index) => spreadBack(values, data.bucket_ns * groups[index].length));
    return sums.map((values) => ({ name, colour, values }));
  });
  const top = isTime ? data.bucket_ns : largest(layers[0].map(({ values }) => largest(values)));
  return groups.map((group, index) => ({
    label: group === others ? "All others" : data.threads[group[0]].label,
    thread: group === others ? "others" : group[0],
    unit: series.unit,
    top: group === others ? Math.max(top, largest(layers[0][index].values)) : top,
    layers: layers.map((ofLanes) => ofLanes[index]),
  }));
}

/**
 * The lanes of memory and of page faults, where they were recorded.
 * @param {ProfileData} data
 * @returns {Lane[]}
 */
export function memoryLanes(data) {
  const faults = new Float64Array(data.bucket_count);
  const series = data.series.find(({ name }) => name === "faults");
  series?.value.forEach((value, i) => (faults[series.bucket[i]] += value));

  /** @type {[string, Unit, string, ArrayLike<number>][]} */
  const kinds = [
    ["Heap", "bytes", "heap", data.heap],
    ["Resident", "bytes", "resident", data.resident],
    ["Page faults", "count", "faults", faults],
  ];
  return kinds
    .map(([name, unit, colour, values]) => {
      const layers = [{ name, colour, values }];
      return { label: name, thread: null, unit, top: largest(values), layers };
    })
    .filter(({ top }) => top > 0);
}
