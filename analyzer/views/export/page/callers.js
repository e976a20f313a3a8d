// One function, with those that call it and those that it calls.

import { button, byId, element } from "./dom.js";
import { SortableTable, costColumn } from "./table.js";
import { readableShare } from "./units.js";

/** @import { ProfilePage } from "./profile_page.js" */
/** @import { Stacks, Weights } from "./stacks.js" */

/**
 * For each function, the cost of the calls between it and `id`. A recursion counts once.
 * @param {Stacks} stacks
 * @param {Weights} weights
 * @param {number} id
 * @param {"callers" | "callees"} side
 */
function sumCalls(stacks, { total }, id, side) {
  const none = stacks.data.functions.length;
  const keys = stacks.function.map((callee, node) => {
    if (stacks.parent[node] === 0) return none;
    const caller = stacks.function[stacks.parent[node]];
    if (side === "callers") return callee === id ? caller : none;
    return caller === id ? callee : none;
  });
  const isOutermost = stacks.markOutermost(keys, none + 1);
  const sums = new Float64Array(none + 1);
  keys.forEach((key, node) => (sums[key] += isOutermost[node] * total[node]));
  return sums.subarray(0, none);
}

export class CallersView {
  /** @type {number | null} the function; null is the one with the most self cost */
  chosen = null;
  /** @type {Record<"callers" | "callees", SortableTable<number>>} */
  tables = {
    callers: new SortableTable(byId("callers"), "No callers in this selection."),
    callees: new SortableTable(byId("callees"), "No callees in this selection."),
  };

  /** @param {ProfilePage} page */
  constructor(page) {
    this.page = page;
  }

  draw() {
    const { page } = this;
    const { self, total } = page.byFunction().sum(page.values());
    const code = self.map((cost, i) => (page.data.functions[i].kind === "none" ? 0 : cost));
    const id = this.chosen ?? code.reduce((best, cost, i) => (cost > code[best] ? i : best), 0);
    const info = page.data.functions[id];
    const scale = { unit: page.series().unit, whole: page.values().total[0] };
    const head = byId("calls-head");
    head.replaceChildren();
    if (info)
      head.append(
        element("b", {}, info.name),
        element("span", {}, `Total ${readableShare(total[id], scale)}`),
        element("span", {}, `Self ${readableShare(self[id], scale)}`),
        button("link", "Show in flame graph", () => page.showInFlame(id)),
        info.file < 0
          ? ""
          : button("link", "Show source", () => page.showSource(page.hottestPlace(id))),
      );
    for (const side of /** @type {const} */ (["callers", "callees"])) {
      const sums = sumCalls(page.stacks, page.values(), id, side);
      this.tables[side].show(
        [
          costColumn("Cost", (row) => sums[row], scale),
          page.tables.functionColumn(side === "callers" ? "Called by" : "Calls", (row) => row),
        ],
        [...sums.keys()].filter((row) => sums[row] > 0),
      );
    }
  }
}
