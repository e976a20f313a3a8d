// A source file with the costs of its lines, and the list of files beside it.

import { button, byId, element } from "./dom.js";
import { highlighted } from "./highlight.js";
import { counted, percent, placeName, readable } from "./units.js";

/** @import { StackData, Unit } from "./data.js" */

/**
 * @typedef {object} SourceColumn
 * @property {string} title
 * @property {Unit} unit
 * @property {Float64Array} bySite
 * @property {number} whole
 */

/** Lines this near a cost are shown, and the rest is folded. */
const CONTEXT_LINES = 4;
const LISTED_FILES = 200;

/**
 * @param {number} value
 * @param {SourceColumn} column
 */
function heatCell(value, { unit, whole }) {
  if (!value) return element("td", "number");
  const cell = element(
    "td",
    { className: "number heat", title: percent(value, whole) },
    readable(value, unit),
  );
  cell.style.setProperty("--heat", `${5 + 55 * Math.sqrt(Math.min(1, value / whole))}%`);
  return cell;
}

export class SourceView {
  /** @type {{file: number, line: number} | null} */
  place = null;
  /** @type {SourceColumn[]} the first two are the metric's self and total */
  columns = [];
  /** @type {Float64Array} */
  blame = new Float64Array();
  isUnfolded = false;
  mustReveal = false;

  /** @param {StackData} data */
  constructor(data) {
    this.data = data;
  }

  /**
   * Takes effect at the next show().
   * @param {{file: number, line: number}} place line 0 is the file's hottest
   */
  goTo(place) {
    this.place = place;
    this.isUnfolded = false;
    this.mustReveal = true;
  }

  /**
   * @param {SourceColumn[]} columns
   * @param {Float64Array} blame tells which sites are hottest
   */
  show(columns, blame) {
    this.blame = blame;
    this.columns = columns;
    this.draw();
  }

  /** The files that have any cost: those with text first, and then the hottest. */
  rankedFiles() {
    const { files, sites } = this.data;
    const [, total] = this.columns;
    const ranks = files.map(({ lines }, file) => ({
      file,
      hasText: Number(Boolean(lines)),
      heat: 0,
      reach: 0,
    }));
    sites.file.forEach((file, site) => {
      if (file < 0) return;
      ranks[file].heat += this.blame[site];
      ranks[file].reach += total.bySite[site];
    });
    return ranks
      .filter(({ reach }) => reach > 0)
      .sort((a, b) => b.hasText - a.hasText || b.heat - a.heat || b.reach - a.reach);
  }

  /**
   * @param {number} file
   * @returns {Map<number, number[]>} for each line with a cost, its value in each column
   */
  costsOf(file) {
    const costs = new Map();
    const { sites } = this.data;
    sites.file.forEach((siteFile, site) => {
      const line = sites.line[site];
      if (siteFile !== file || !line || !this.columns.some(({ bySite }) => bySite[site])) return;
      costs.set(
        line,
        this.columns.map(({ bySite }, i) => bySite[site] + (costs.get(line)?.[i] ?? 0)),
      );
    });
    return costs;
  }

  /** @param {number} file */
  hottestLine(file) {
    const [self] = this.columns;
    const { sites } = this.data;
    const own = [...sites.file.keys()].filter(
      (site) => sites.file[site] === file && sites.line[site] > 0,
    );
    return sites.line[
      own.sort((a, b) => this.blame[b] - this.blame[a] || self.bySite[b] - self.bySite[a])[0]
    ];
  }

  /** @param {{file: number, heat: number, hasText: number}} rank */
  drawFileButton({ file, heat, hasText }) {
    const name = element("span", {}, placeName(this.data.files, { file, line: 0 }));
    const made = button(hasText ? "" : "muted", name, () => {
      this.goTo({ file, line: 0 });
      this.draw();
    });
    made.title = this.data.files[file].path;
    made.append(element("small", {}, heat > 0 ? percent(heat, this.columns[0].whole) : ""));
    return made;
  }

  /** @param {number} line stays where it is on the screen */
  unfold(line) {
    const listing = byId("source-listing");
    const top = () => byId(`line-${line}`).offsetTop;
    const fromEdge = top() - listing.scrollTop;
    this.isUnfolded = true;
    this.draw();
    listing.scrollTop = top() - fromEdge;
    listing.focus({ preventScroll: true });
  }

  /**
   * @param {number} count
   * @param {number} next the line after it
   */
  drawFold(count, next) {
    const text = `⋯ ${counted(count, "line")}`;
    const content = this.isUnfolded
      ? `${text} not in this page`
      : button("link", text, () => this.unfold(next));
    return element(
      "tr",
      "fold",
      element("td", { colSpan: this.columns.length + 1 }),
      element("td", {}, content),
    );
  }

  /**
   * @param {{file: number, line: number}} place
   * @returns {HTMLElement[]}
   */
  drawLines({ file, line }) {
    const costs = this.costsOf(file);
    const marked = line || this.hottestLine(file);
    const near = new Set();
    for (const centre of [marked, ...costs.keys()])
      for (let step = -CONTEXT_LINES; step <= CONTEXT_LINES; step++) near.add(centre + step);

    const lines = new Map([...costs.keys()].map((number) => [number, ""]));
    for (const [number, text] of this.data.files[file].lines ?? [])
      if (this.isUnfolded || near.has(number)) lines.set(number, text);
    const hasText = Boolean(this.data.files[file].lines);
    let previous = 0;
    return [...lines]
      .sort(([a], [b]) => a - b)
      .flatMap(([number, text]) => {
        const folds =
          hasText && number > previous + 1 ? [this.drawFold(number - previous - 1, number)] : [];
        previous = number;
        const cells = this.columns.map((column, i) =>
          heatCell(costs.get(number)?.[i] ?? 0, column),
        );
        cells.push(
          element("td", "number line", String(number)),
          element("td", "code", ...highlighted(text, this.data.files[file].path)),
        );
        return [
          ...folds,
          element(
            "tr",
            { id: `line-${number}`, className: number === marked ? "marked" : "" },
            ...cells,
          ),
        ];
      });
  }

  draw() {
    const ranks = this.rankedFiles().slice(0, LISTED_FILES);
    const place = this.place ?? (ranks[0] && { file: ranks[0].file, line: 0 });
    const buttons = ranks.map((rank) => this.drawFileButton(rank));
    buttons.forEach((made, i) => (made.ariaCurrent = String(ranks[i].file === place.file)));
    byId("source-files").replaceChildren(...buttons);
    const listing = byId("source-listing");
    if (!place) {
      const text =
        this.columns[0].whole > 0
          ? "No cost here has a line. Compiled code needs -g."
          : "Nothing in this selection.";
      listing.replaceChildren(element("p", "empty", text));
      return;
    }
    const { path, note } = this.data.files[place.file];
    const titles = [...this.columns.map(({ title }) => title), "Line"].map((title) =>
      element("th", "number", title),
    );
    const head = element("thead", {}, element("tr", {}, ...titles, element("th", "code", path)));
    const table = element("table", "source", head, element("tbody", {}, ...this.drawLines(place)));
    listing.replaceChildren(...(note ? [element("p", "warning", note)] : []), table);
    if (this.mustReveal) listing.focus();
    const marked = /** @type {HTMLElement | null} */ (listing.querySelector(".marked"));
    if (marked && (this.mustReveal || !this.place))
      listing.scrollTop = marked.offsetTop - listing.clientHeight / 2;
    this.mustReveal = false;
  }
}
