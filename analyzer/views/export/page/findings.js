// The cards of the findings.

import { button, element } from "./dom.js";
import { counted, percent, placeName } from "./units.js";

/** @import { Finding, Place } from "./data.js" */
/** @import { ProfilePage } from "./profile_page.js" */
/** @import { Content } from "./dom.js" */

const NAMED_THREADS = 3;

/**
 * The threads that spent wall time at a line, the longest first. A quick line, such as an unlock,
 * may have no sample: then its function stands for it.
 * @param {ProfilePage} page
 * @param {Place} place
 */
function threadsAt({ data, stacks }, { file, line, name }) {
  const wall = data.series.find((series) => series.name === "wall");
  if (!wall || data.threads.length < 2) return [];
  const { sites, functions } = data;
  const inFunction = sites.function.map((id) => functions[id].name === name);
  const onLine = inFunction.map(
    (isIn, site) => isIn && sites.file[site] === file && sites.line[site] === line,
  );
  const threadsIn = (/** @type {boolean[]} */ wanted) => {
    const marks = stacks.markStacksWith(wanted, stacks.site);
    const times = new Float64Array(data.threads.length);
    wall.value.forEach((value, i) => (times[wall.thread[i]] += value * marks[wall.node[i]]));
    return [...times.keys()]
      .filter((thread) => times[thread] > 0)
      .sort((a, b) => times[b] - times[a]);
  };
  const threads = threadsIn(onLine);
  return threads.length > 0 ? threads : threadsIn(inFunction);
}

/**
 * @param {ProfilePage} page
 * @param {number[]} threads
 */
function drawThreads(page, threads) {
  /** @type {Content[]} */
  const parts = threads
    .slice(0, NAMED_THREADS)
    .flatMap((thread, index) => [
      index > 0 ? ", " : threads.length > 1 ? "In threads " : "In thread ",
      button("link", page.data.threads[thread].label, () => page.narrow({ thread, process: null })),
    ]);
  if (threads.length > NAMED_THREADS)
    parts.push(` and ${counted(threads.length - NAMED_THREADS, "other")}`);
  return element("p", {}, ...parts);
}

/**
 * @param {ProfilePage} page
 * @param {Finding} finding
 */
export function drawFinding(page, { kind, share, share_of, text, advice, place }) {
  const where = placeName(page.data.files, place);
  const head = element(
    "h2",
    {},
    element("span", "tag", kind),
    `${percent(share, 1)} of ${share_of}`,
    where
      ? button("link", where, () => page.showSource(place))
      : element("span", "muted", place.short),
  );
  const threads = threadsAt(page, place);
  return element(
    "article",
    "card",
    element("small", "unfiltered", "Does not follow the selection"),
    head,
    element("p", {}, text),
    threads.length > 0 ? drawThreads(page, threads) : "",
    element("p", "muted", advice ?? ""),
  );
}
