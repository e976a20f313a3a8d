// The heap's `peak` and `live` in a time range, as `profinj report --from --to` gives them.

/** @import { ProfileData, Series } from "./data.js" */
/** @import { Range } from "./stacks.js" */

/** @typedef {(node: number, thread: number, value: number, samples: number) => void} AddCell */

/**
 * What was allocated in the range, and freed only after it. The series has what was never freed.
 * @param {ProfileData} data
 * @param {Range} range
 * @param {AddCell} add
 */
function addFreedLater({ history }, { from, to }, add) {
  for (const [node, thread, bucket, freedBucket, value, samples] of history.lifetimes)
    if (bucket >= from && bucket < to && freedBucket >= to) add(node, thread, value, samples);
}

/**
 * What each image held at its highest in the range. The series has those whose peak lies in it.
 * @param {ProfileData} data
 * @param {Series} series
 * @param {Range} range
 * @param {AddCell} add
 */
function addLowerPeaks({ history, images, threads }, series, { from, to }, add) {
  const peaks = images.map(({ last_bucket }) => ({
    isWanted: last_bucket >= from,
    bucket: from,
    bytes: -1,
  }));
  series.bucket.forEach((bucket, i) => {
    if (bucket >= from && bucket < to) peaks[threads[series.thread[i]].image].isWanted = false;
  });
  for (const [image, bucket, bytes] of history.heights)
    if (bucket >= from && bucket < to && bytes > peaks[image].bytes)
      Object.assign(peaks[image], { bucket, bytes });
  for (const [node, thread, bucket, value, samples, atPeak, samplesAtPeak] of history.changes) {
    const peak = peaks[threads[thread].image];
    if (!peak.isWanted) continue;
    if (bucket < peak.bucket) add(node, thread, value, samples);
    else if (bucket === peak.bucket) add(node, thread, atPeak, samplesAtPeak);
  }
}

/**
 * A series whose cells in the range add up to the metric for that range.
 * @param {ProfileData} data
 * @param {Series} series
 * @param {Range | null} range
 * @returns {Series}
 */
export function seriesInRange(data, series, range) {
  if (!range || (series.name !== "peak" && series.name !== "live")) return series;
  const made = structuredClone(series);
  /** @type {AddCell} */
  const add = (node, thread, value, samples) => {
    made.node.push(node);
    made.thread.push(thread);
    made.bucket.push(range.from);
    made.value.push(value);
    made.samples.push(samples);
  };
  if (series.name === "live") addFreedLater(data, range, add);
  else addLowerPeaks(data, series, range, add);
  return made;
}
