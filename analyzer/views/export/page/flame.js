// The flame graph, root at the top. The canvas is only as tall as the window onto it, and is
// painted again as that scrolls, so the depth of a stack has no limit.

import { parseIndex } from "./address.js";
import { BoxTree, pathOf } from "./boxes.js";
import { button, byId, dispatchKey, element, freshContext, redrawOnChange } from "./dom.js";
import { ROW_HEIGHT, paintRows } from "./flame_paint.js";
import { showTooltip } from "./tooltip.js";
import { placeName } from "./units.js";

/** @import { Box, Row } from "./boxes.js" */
/** @import { StackData } from "./data.js" */
/** @import { Stacks, Weights } from "./stacks.js" */

/**
 * @typedef {object} FlameModel
 * @property {Weights} widths
 * @property {Weights} present is 0 for the stacks that no box needs to know of
 * @property {(tree: BoxTree, box: Box) => string} colour
 * @property {(tree: BoxTree, box: Box) => string[]} figures
 * @property {(tree: BoxTree, box: Box) => void} [showSource]
 * @property {(id: number) => void} [showCallers]
 */

/**
 * A box's name, its figures, and where its function is.
 * @param {StackData} data
 * @param {Box} box
 * @param {string[]} figures
 */
function describeBox(data, box, figures) {
  const info = data.functions[box.function];
  const isCode = info && info.kind !== "none" && info.kind !== "state";
  const where = isCode ? `${info.module} ${placeName(data.files, info)}` : "";
  return [
    element("b", {}, info?.name ?? "all"),
    ...figures.map((figure) => element("span", {}, figure)),
    element("span", "muted", where),
  ];
}

export class FlameView {
  canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
  scroller = byId("flame-scroller");
  inverted = false;
  /** @type {number[]} the path of the zoom that was asked for, which a selection may not have */
  path = [];
  /** @type {number[]} that from before inverting */
  uprightPath = [];
  /** @type {number | null} see BoxTree */
  anchor = null;
  /** The graph stays this tall after a click, so that the box stays under the mouse. */
  leastHeight = 0;
  /** @type {boolean[] | null} for each function, whether the search finds it */
  matches = null;
  /** @type {Row[]} */
  rows = [];

  /**
   * @param {Stacks} stacks
   * @param {FlameModel} model
   */
  constructor(stacks, model) {
    this.stacks = stacks;
    this.model = model;
    this.tree = new BoxTree(stacks, model, false);
    this.zoomed = this.selected = this.tree.root;

    const { canvas } = this;
    /** @type {Box | undefined} */
    let clicked;
    canvas.onclick = (event) => {
      if (event.detail > 1) return;
      clicked = this.boxAt(event);
      if (clicked) this.zoom(clicked, this.scroller.scrollTop + this.scroller.clientHeight);
    };
    canvas.ondblclick = () => clicked && this.showSource();
    canvas.onmousemove = (event) => this.hover(event, this.boxAt(event));
    canvas.onmouseleave = (event) => this.hover(event, undefined);
    canvas.onkeydown = (event) => this.onKey(event);
    canvas.onfocus = canvas.onblur = this.scroller.onscroll = () => this.paint();
    byId("invert").onclick = () => this.invert();
    byId("reset-zoom").onclick = () => this.resetZoom();
    redrawOnChange(this.scroller, () => this.draw());
  }

  state() {
    return { zoom: this.path.join("."), inverted: this.inverted, anchor: this.anchor };
  }

  /** @param {URLSearchParams} parts */
  restore(parts) {
    const idOf = (/** @type {string | null} */ text) =>
      parseIndex(text, this.stacks.data.functions.length);
    this.path = (parts.get("zoom") ?? "").split(".").flatMap((text) => idOf(text) ?? []);
    this.inverted = parts.has("inverted");
    this.anchor = this.inverted ? idOf(parts.get("anchor")) : null;
    this.rebuild();
  }

  /**
   * @param {FlameModel} model
   * @param {boolean[] | null} matches
   */
  show(model, matches) {
    const isNew = model.widths !== this.model.widths;
    this.model = model;
    this.matches = matches;
    if (isNew) this.rebuild();
    this.draw();
  }

  /** Zooms to the same stack, or else to the same function. */
  rebuild() {
    const id = this.path.at(-1);
    this.tree = new BoxTree(this.stacks, this.model, this.inverted, this.anchor);
    let box = this.tree.boxOf(this.path);
    if (!box && id !== undefined) {
      if (this.inverted) this.tree = new BoxTree(this.stacks, this.model, true, id);
      box = this.inverted ? this.tree.boxOf([id]) : this.tree.find(this.tree.only(id))[0];
    }
    this.zoomed = this.selected = box ?? this.tree.root;
    this.leastHeight = 0;
  }

  /** @param {number | undefined} id */
  zoomToFunction(id) {
    this.anchor = this.inverted ? (id ?? null) : null;
    this.path = id === undefined ? [] : [id];
    if (!this.inverted && this.uprightPath.at(-1) === id) this.path = this.uprightPath;
    this.rebuild();
    this.draw();
    this.scrollTo(this.zoomed);
  }

  invert() {
    if (!this.inverted) this.uprightPath = this.path;
    this.inverted = !this.inverted;
    this.zoomToFunction(this.path.at(-1));
  }

  /** Returns whether there was a zoom. */
  resetZoom() {
    if (this.path.length === 0) return false;
    this.zoomToFunction(undefined);
    return true;
  }

  /**
   * @param {Box} box
   * @param {number} leastHeight
   */
  zoom(box, leastHeight = 0) {
    if (!box.parent && this.resetZoom()) return;
    this.path = pathOf(box);
    this.anchor = this.tree.anchor;
    this.zoomed = this.selected = box;
    this.leastHeight = leastHeight;
    this.draw();
  }

  /** @param {Box} box */
  scrollTo(box) {
    const top = box.depth * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.max(lowest, Math.min(this.scroller.scrollTop, top));
    const y = this.scroller.getBoundingClientRect().top + top - this.scroller.scrollTop;
    scrollBy(0, Math.min(y, Math.max(0, y + 2 * ROW_HEIGHT - innerHeight)));
  }

  /** @param {Box | null | undefined} box */
  select(box) {
    if (!box) return;
    if (!this.rows[box.depth]?.boxes.some((placed) => placed.box === box)) this.zoom(box);
    this.selected = box;
    this.draw();
    this.scrollTo(box);
  }

  /** @param {number} step 1 or -1 */
  selectMatch(step) {
    if (!this.matches) return;
    if (this.tree.anchor !== null) this.resetZoom();
    const boxes = this.tree.find(this.matches);
    const at = boxes.indexOf(this.selected);
    const box = boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % boxes.length);
    if (box && !this.rows[box.depth]?.boxes.some((placed) => placed.box === box))
      this.zoom(box.parent ?? box);
    this.select(box);
  }

  /** @param {number} step */
  selectBeside(step) {
    const boxes = this.rows[this.selected.depth]?.boxes.map((placed) => placed.box) ?? [];
    const siblings = this.selected.parent ? this.tree.children(this.selected.parent) : [];
    const beside = (/** @type {Box[]} */ list) => list[list.indexOf(this.selected) + step];
    this.select(beside(boxes) ?? beside(siblings));
  }

  showSource() {
    if (this.selected.parent) this.model.showSource?.(this.tree, this.selected);
  }

  showCallers() {
    if (this.selected.parent) this.model.showCallers?.(this.selected.function);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    dispatchKey(event, {
      ArrowUp: () => this.select(this.selected.parent),
      ArrowDown: () => this.select(this.tree.children(this.selected)[0]),
      ArrowLeft: () => this.selectBeside(-1),
      ArrowRight: () => this.selectBeside(1),
      Enter: () => this.zoom(this.selected),
      Backspace: () => this.zoom(this.zoomed.parent ?? this.zoomed),
      c: () => this.showCallers(),
      s: () => this.showSource(),
    });
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.boxes.find(({ left, width }) => offsetX >= left && offsetX < left + width)?.box;
  }

  /**
   * @param {MouseEvent} event
   * @param {Box | undefined} box
   */
  hover(event, box) {
    this.canvas.style.cursor = box ? "pointer" : "";
    showTooltip(event, box ? this.describe(box) : null);
  }

  /** @param {Box} box */
  describe(box) {
    return describeBox(this.stacks.data, box, this.model.figures(this.tree, box));
  }

  drawDetails() {
    const { functions } = this.stacks.data;
    const wanted = functions[this.path.at(-1) ?? -1];
    const info = functions[this.selected.function];
    const links = [];
    if (info && this.model.showCallers)
      links.push(button("link", "Callers", () => this.showCallers()));
    if (info?.file >= 0 && this.model.showSource)
      links.push(button("link", "Show source", () => this.showSource()));
    byId("flame-links").replaceChildren(...links);
    byId("flame-details").replaceChildren(
      ...(wanted && !info
        ? [element("b", {}, wanted.name), "has no cost in this selection, so all is shown"]
        : this.describe(this.selected)),
    );
  }

  draw() {
    if (this.scroller.clientWidth === 0) return;
    this.rows = this.tree.layOut(this.zoomed, this.scroller.clientWidth);
    byId("flame-extent").style.height =
      `${Math.max(this.rows.length * ROW_HEIGHT, this.leastHeight)}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    byId("reset-zoom").hidden = this.path.length === 0;
    byId("invert").ariaPressed = String(this.inverted);
    this.drawDetails();
    this.paint();
  }

  paint() {
    paintRows(freshContext(this.canvas), this);
  }
}
