// The tables of a profile's page: functions, lines and the pairs of page faults.

import { button, byId, element } from "./dom.js";
import { SortableTable, costColumn } from "./table.js";
import { percent, placeName, readable } from "./units.js";

/** @import { FaultPair, Place } from "./data.js" */
/** @import { ProfilePage } from "./profile_page.js" */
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
    lines: new SortableTable(byId("lines")),
  };
  /** @type {SortableTable<FaultPair>} */
  pairTable = new SortableTable(byId("pair-table"));

  /** @param {ProfilePage} page */
  constructor(page) {
    this.page = page;
    byId("fault-method").textContent = page.data.fault_method ?? "";
  }

  /**
   * A name and where it is, the second of which leads to the source.
   * @template Item
   * @param {[string, string]} titles
   * @param {(item: Item) => Place} placeOf
   * @param {(item: Item) => Place} targetOf
   * @returns {Column<Item>[]}
   */
  placeColumns(titles, placeOf, targetOf = placeOf) {
    const where = (/** @type {Item} */ item) => placeName(this.page.data.files, placeOf(item));
    return [
      {
        title: titles[0],
        className: "name",
        key: (item) => placeOf(item).short,
        content: (item) => element("span", { title: placeOf(item).name }, placeOf(item).short),
      },
      {
        title: titles[1],
        className: "note",
        key: where,
        content: (item) =>
          where(item) && button("link", where(item), () => this.page.showSource(targetOf(item))),
      },
    ];
  }

  /** @param {"functions" | "lines"} by */
  drawCosts(by) {
    const { page } = this;
    const { functions, sites } = page.data;
    const isByLine = by === "lines";
    const grouping = isByLine ? page.byLine() : page.byFunction();
    const { self, total } = grouping.sum(page.values());
    const samples = grouping.sum(page.samples()).self;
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
      ...this.placeColumns(
        ["Function", isByLine ? "Line" : "Source"],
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
      ...this.placeColumns(["Touched by", "At"], (/** @type {FaultPair} */ pair) => pair.toucher),
      ...this.placeColumns(
        ["Owned by", "Allocated at"],
        (/** @type {FaultPair} */ pair) => pair.owner,
      ),
      { title: "Note", className: "note", key: pairNote },
    ];
    const shown = pairs.filter(
      ({ toucher, owner }) => !search || search(toucher.name) || search(owner.name),
    );
    this.pairTable.show(columns, shown);
  }
}
