// The processes of a run, by cost. Choosing one narrows every view to it.

import { button, byId, element } from "./dom.js";
import { SortableTable, costColumn } from "./table.js";

/** @import { ProfileData } from "./data.js" */
/** @import { ProfilePage } from "./profile_page.js" */
/** @import { Column } from "./table.js" */

/** @typedef {{id: number, label: string, command: string}} Process */

/**
 * By their ids. A process that ran several programs is named after the last.
 * @param {ProfileData} data
 * @returns {Map<number, Process>}
 */
export function listProcesses({ images }) {
  return new Map(
    images
      .filter(({ process }) => process >= 0)
      .map(({ process: id, name, pid, command }) => [
        id,
        { id, label: `${name} (${pid})`, command },
      ]),
  );
}

/**
 * For each thread, whether it is in the selection.
 * @param {ProfileData} data
 * @param {{thread: number | null, process: number | null}} scope
 */
export function selectedThreads({ threads, images }, { thread, process }) {
  return threads.map(
    ({ image }, index) =>
      (thread === null || thread === index) &&
      (process === null || process === images[image].process),
  );
}

/**
 * Draws a command with the words in bold that no other process of its program has, such as a
 * compiler's source file. Temporary files differ too, but tell nothing.
 * @param {Process[]} processes
 * @returns {(process: Process) => HTMLElement}
 */
function commandDrawer(processes) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  const keyOf = (/** @type {string[]} */ words, /** @type {string} */ word) =>
    `${words[0]} ${word}`;
  for (const { command } of processes) {
    const words = command.split(" ");
    for (const key of new Set(words.map((word) => keyOf(words, word))))
      uses.set(key, (uses.get(key) ?? 0) + 1);
  }
  return ({ command }) => {
    const words = command.split(" ");
    const isOwn = (/** @type {string} */ word) => uses.get(keyOf(words, word)) === 1;
    const parts = words.flatMap((word, index) => [
      index > 0 ? " " : "",
      isOwn(word) && !isOwn(words[0]) && !/^\/tmp\/[^/]*$/.test(word)
        ? element("b", {}, word)
        : word,
    ]);
    return element("span", {}, ...parts);
  };
}

export class ProcessTable {
  /** @type {SortableTable<Process>} */
  table = new SortableTable(byId("processes"));

  /** @param {ProfilePage} page */
  constructor(page) {
    this.page = page;
    this.drawCommand = commandDrawer([...page.processes.values()]);
  }

  draw() {
    const { page } = this;
    const { images, threads } = page.data;
    const { from, to } = page.scope.range ?? { from: 0, to: Infinity };
    const { bucket, thread, value, title, unit } = page.seriesInRange();
    const costs = new Float64Array(images.length);
    for (let i = 0; i < value.length; i++)
      if (bucket[i] >= from && bucket[i] < to)
        costs[images[threads[thread[i]].image].process] += value[i];
    const whole = costs.reduce((sum, cost) => sum + cost, 0);
    const chooser = (/** @type {Process} */ { id, label }) => {
      const isChosen = id === page.scope.process;
      const choose = () => page.narrow({ process: isChosen ? null : id, thread: null });
      return Object.assign(button("link", label, choose), { ariaPressed: String(isChosen) });
    };
    /** @type {Column<Process>[]} */
    const columns = [
      costColumn(title, ({ id }) => costs[id], { unit, whole }),
      { title: "Process", className: "note", key: ({ label }) => label, content: chooser },
      {
        title: "Command",
        className: "name",
        key: ({ command }) => command,
        content: this.drawCommand,
      },
    ];
    const { search } = page.shell;
    const all = [...page.processes.values()];
    this.table.show(columns, search ? all.filter(({ command }) => search(command)) : all);
  }
}
