// The tables of a profile's page: functions, lines and the pairs of page faults.

import { button, byId, element } from "./dom.js";
import { SortableTable, costColumn } from "./table.js";
import { percent, placeName, readable } from "./units.js";

/** @import { FaultPair, Place } from "./data.js" */
/** @import { ProfilePage } from "./profile_page.js" */
/** @import { Weights } from "./stacks.js" */
/** @import { Column } from "./table.js" */

/** @param {FaultPair} pair */
function pairNote({ faults, major, inferred, detail }) {
  const notes = [
    major > 0 && `${readable(major, "count")} major`,
    inferred > 0 && `owner inferred for ${percent(inferred, faults)}`,
    detail,
  ];
  return notes.filter(Boolean).join(", ");
}

export class ProfileTables {
  /** @type {Record<"functions" | "lines", SortableTable<number>>} of functions' or sites' indexes */
  costTables = {
    functions: new SortableTable(byId("functions")),
    lines: new SortableTable(byId("line-table")),
  };
  /** @type {SortableTable<FaultPair>} */
  pairTable = new SortableTable(byId("pair-table"));

  userCode = /** @type {HTMLInputElement} */ (byId("user-code"));

  /** @param {ProfilePage} page */
  constructor(page) {
    this.page = page;
    this.userCode.onchange = () => page.shell.update();
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const { short } of page.data.functions) uses.set(short, (uses.get(short) ?? 0) + 1);
    /** For each function, a name that tells it from its overloads. */
    this.names = page.data.functions.map(({ name, short }) =>
      uses.get(short) === 1 ? short : name,
    );
    byId("fault-method").textContent = page.data.fault_method ?? "";
  }

  /**
   * A function's name, which leads to its callers and callees.
   * @param {string} title
   * @param {(row: number) => number} functionOf
   * @returns {Column<number>}
   */
  functionColumn(title, functionOf) {
    const key = (/** @type {number} */ row) => this.names[functionOf(row)];
    const content = (/** @type {number} */ row) => {
      const made = button("function", key(row), () => this.page.showCallers(functionOf(row)));
      return Object.assign(made, { title: this.page.data.functions[functionOf(row)].name });
    };
    return { title, className: "name", key, content };
  }

  /**
   * Self wall time, in its two parts.
   * @param {Float64Array} self
   * @param {Float64Array} waiting
   * @returns {Column<number>[]}
   */
  wallColumns(self, waiting) {
    const parts = { Running: self.map((time, row) => time - waiting[row]), Waiting: waiting };
    return Object.entries(parts).map(([title, times]) => ({
      title,
      className: "number",
      key: (row) => times[row],
      content: (row) => readable(times[row], "ns"),
    }));
  }

  /**
   * A file and line, which lead to the source.
   * @template Item
   * @param {string} title
   * @param {(item: Item) => Place} placeOf
   * @param {(item: Item) => Place} targetOf
   * @returns {Column<Item>}
   */
  sourceColumn(title, placeOf, targetOf = placeOf) {
    const key = (/** @type {Item} */ item) => placeName(this.page.data.files, placeOf(item));
    const content = (/** @type {Item} */ item) =>
      key(item) && button("link", key(item), () => this.page.showSource(targetOf(item)));
    return { title, className: "note", key, content };
  }

  /**
   * @param {[string, string]} titles
   * @param {(pair: FaultPair) => Place} placeOf
   * @returns {Column<FaultPair>[]}
   */
  placeColumns(titles, placeOf) {
    return [
      {
        title: titles[0],
        className: "name",
        key: (pair) => placeOf(pair).short,
        content: (pair) => element("span", { title: placeOf(pair).name }, placeOf(pair).short),
      },
      this.sourceColumn(titles[1], placeOf),
    ];
  }

  /** @param {"functions" | "lines"} by */
  drawCosts(by) {
    const { page } = this;
    const { functions, sites } = page.data;
    const isByLine = by === "lines";
    const grouping = isByLine ? page.byLine() : page.byFunction();
    const sum = (/** @type {Weights} */ weights) =>
      grouping.sum(isByLine && this.userCode.checked ? page.stacks.chargeToUser(weights) : weights);
    const { self, total } = sum(page.values());
    const samples = sum(page.samples()).self;
    const waiting = page.waiting();
    const scale = { unit: page.series().unit, whole: page.values().total[0] };
    const functionOf = (/** @type {number} */ row) => (isByLine ? sites.function[row] : row);
    const placeOf = (/** @type {number} */ row) => {
      const info = functions[functionOf(row)];
      return isByLine ? { ...info, file: sites.file[row], line: sites.line[row] } : info;
    };
    /** @type {Column<number>[]} */
    const columns = [
      costColumn("Self", (row) => self[row], scale),
      costColumn("Total", (row) => total[row], scale),
      {
        title: "Samples",
        className: "number",
        key: (row) => samples[row],
        content: (row) => readable(samples[row], "count"),
      },
      ...(waiting ? this.wallColumns(self, sum(waiting).self) : []),
      this.functionColumn("Function", functionOf),
      this.sourceColumn(
        isByLine ? "Line" : "Source",
        placeOf,
        isByLine ? placeOf : (row) => page.hottestPlace(row),
      ),
      { title: "Module", className: "note", key: (row) => functions[functionOf(row)].module },
    ];
    const found = page.found()?.functions;
    const rows = [...total.keys()].filter(
      (row) => total[row] > 0 && (!found || found[functionOf(row)]),
    );
    this.costTables[by].show(
      columns,
      rows.sort((a, b) => total[b] - total[a]),
    );
  }

  drawPairs() {
    const { pairs } = this.page.data;
    const { search } = this.page.shell;
    const whole = pairs.reduce((sum, { faults }) => sum + faults, 0);
    /** @type {Column<FaultPair>[]} */
    const columns = [
      costColumn("Faults", (pair) => pair.faults, { unit: "count", whole }),
      ...this.placeColumns(["Touched by", "At"], (pair) => pair.toucher),
      ...this.placeColumns(["Owned by", "Allocated at"], (pair) => pair.owner),
      { title: "Note", className: "note", key: pairNote },
    ];
    const shown = pairs.filter(
      ({ toucher, owner }) => !search || search(toucher.name) || search(owner.name),
    );
    this.pairTable.show(columns, shown);
  }
}
