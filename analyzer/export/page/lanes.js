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
 */
function busyThreads(series) {
  /** @type {Map<number, number>} */
  const totals = new Map();
  series.thread.forEach((thread, i) =>
    totals.set(thread, (totals.get(thread) ?? 0) + series.value[i]),
  );
  const ranked = [...totals].sort((a, b) => b[1] - a[1]);
  let spare = NEGLIGIBLE_SHARE * ranked.reduce((sum, [, total]) => sum + total, 0);
  while (ranked.length > 1 && (spare -= ranked[ranked.length - 1][1]) > 0) ranked.pop();
  return ranked.map(([thread]) => thread);
}

/**
 * A lane for each of the busiest threads, and one for all the others.
 * @param {ProfileData} data
 * @param {Series} series
 * @param {Uint8Array | null} found marks the stacks that the search finds
 * @param {number} limit
 * @returns {Lane[]}
 */
export function threadLanes(data, series, found, limit) {
  const busy = busyThreads(series);
  const shown = busy.slice(0, busy.length > limit + 1 ? limit : busy.length).sort((a, b) => a - b);
  const others = busy.length - shown.length;
  const laneOf = new Map(shown.map((thread, index) => [thread, index]));
  const sums = Array.from({ length: shown.length + Math.sign(others) }, () => ({
    all: new Float64Array(data.bucket_count),
    matching: new Float64Array(data.bucket_count),
  }));
  series.value.forEach((value, i) => {
    const sum = sums[laneOf.get(series.thread[i]) ?? shown.length];
    if (!sum) return;
    sum.all[series.bucket[i]] += value;
    if (found?.[series.node[i]]) sum.matching[series.bucket[i]] += value;
  });

  const isTime = series.unit === "ns";
  const top = isTime ? data.bucket_ns : largest(sums.map(({ all }) => largest(all)));
  return sums.map(({ all, matching }, index) => {
    const isOthers = index === shown.length;
    if (isTime)
      [all, matching].forEach((values) => spreadBack(values, top * (isOthers ? others : 1)));
    const layers = [{ name: series.title, colour: "thread", values: all }];
    if (found) layers.push({ name: "Matching", colour: "match-strong", values: matching });
    return {
      label: isOthers ? `${others} other threads` : data.threads[shown[index]],
      thread: isOthers ? "others" : shown[index],
      unit: series.unit,
      top: isOthers ? Math.max(top, largest(all)) : top,
      layers,
    };
  });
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
