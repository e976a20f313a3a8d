// A table that sorts by any column. It puts its rows on the page a hundred at a time.

import { button, element } from "./dom.js";
import { counted, percent, readable } from "./units.js";

/** @import { Unit } from "./data.js" */
/** @import { Content } from "./dom.js" */

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {"number" | "name" | "note"} className numbers sort from the largest, texts from A
 * @property {(item: Item) => number | string} key
 * @property {(item: Item) => Content} [content] the key, unless given
 */

const ROWS_AT_ONCE = 100;

/** @template Item */
export class SortableTable {
  sortColumn = 0;
  reversed = false;
  limit = ROWS_AT_ONCE;
  /** @type {Column<Item>[]} */
  columns = [];
  /** @type {Item[]} */
  items = [];

  /**
   * @param {HTMLElement} host
   * @param {string} emptyText
   */
  constructor(host, emptyText = "Nothing in this selection.") {
    this.emptyText = emptyText;
    this.host = host;
  }

  /**
   * @param {Column<Item>[]} columns
   * @param {Item[]} items
   */
  show(columns, items) {
    this.columns = columns;
    this.items = items;
    if (this.sortColumn >= columns.length) this.sortColumn = 0;
    this.limit = ROWS_AT_ONCE;
    this.draw();
  }

  /** @param {number} index */
  sortBy(index) {
    this.reversed = index === this.sortColumn && !this.reversed;
    this.sortColumn = index;
    this.draw();
    this.host.querySelectorAll("th")[index].querySelector("button")?.focus();
  }

  isDescending() {
    return (this.columns[this.sortColumn].className === "number") !== this.reversed;
  }

  sorted() {
    const { key } = this.columns[this.sortColumn];
    const sign = this.isDescending() ? -1 : 1;
    return this.items
      .map((item) => ({ item, key: key(item) }))
      .sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)))
      .map(({ item }) => item);
  }

  drawHead() {
    const order = this.isDescending() ? "descending" : "ascending";
    const titles = this.columns.map(({ title, className }, index) => {
      const ariaSort = index === this.sortColumn ? order : null;
      return element(
        "th",
        { className, ariaSort },
        button("", title, () => this.sortBy(index)),
      );
    });
    return element("thead", {}, element("tr", {}, ...titles));
  }

  /** @param {Item} item */
  drawRow(item) {
    const cells = this.columns.map(({ className, key, content }) =>
      element("td", className, content ? content(item) : String(key(item))),
    );
    return element("tr", {}, ...cells);
  }

  draw() {
    if (this.items.length === 0) {
      this.host.replaceChildren(element("p", "empty", this.emptyText));
      return;
    }
    const rows = this.sorted()
      .slice(0, this.limit)
      .map((item) => this.drawRow(item));
    const body = element("tbody", {}, ...rows);
    this.host.replaceChildren(element("table", "sortable", this.drawHead(), body));
    const left = this.items.length - this.limit;
    if (left > 0)
      this.host.append(button("more", `${counted(left, "more row")}`, () => this.extend()));
  }

  extend() {
    this.limit += ROWS_AT_ONCE;
    this.draw();
    /** @type {HTMLElement | null} */ (this.host.querySelector(".more"))?.focus({
      preventScroll: true,
    });
  }
}

/**
 * A column of costs, each with its share of the whole as a figure and as a bar.
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number} key
 * @param {{unit: Unit, whole: number}} scale
 * @returns {Column<Item>}
 */
export function costColumn(title, key, { unit, whole }) {
  const content = (/** @type {Item} */ item) => {
    const share = element("span", "share", percent(key(item), whole));
    share.style.setProperty("--share", percent(key(item), whole));
    return element("span", "cost", readable(key(item), unit), share);
  };
  return { title, className: "number", key, content };
}
