// The flame graph, root at the top. The canvas is only as tall as the window onto it, and is
// painted again as that scrolls, so the depth of a stack has no limit.

import { BoxTree } from "./boxes.js";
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
    canvas.onclick = (event) => this.zoom(this.boxAt(event) ?? this.zoomed);
    canvas.ondblclick = (event) => this.boxAt(event) && this.showSource();
    canvas.onmousemove = (event) => this.hover(event, this.boxAt(event));
    canvas.onmouseleave = (event) => this.hover(event, undefined);
    canvas.onkeydown = (event) => this.onKey(event);
    canvas.onfocus = canvas.onblur = this.scroller.onscroll = () => this.paint();
    byId("invert").onclick = () => this.invert();
    byId("reset-zoom").onclick = () => this.zoom(this.tree.root);
    redrawOnChange(this.scroller, () => this.draw());
  }

  /**
   * Keeps the zoom, as far as the new weights have those stacks.
   * @param {FlameModel} model
   * @param {boolean[] | null} matches
   */
  show(model, matches) {
    if (model.widths !== this.model.widths) {
      this.tree = new BoxTree(this.stacks, model, this.inverted);
      this.zoomed = this.tree.counterpart(this.zoomed);
      this.selected = this.tree.counterpart(this.selected);
    }
    this.model = model;
    this.matches = matches;
    this.draw();
  }

  invert() {
    this.inverted = !this.inverted;
    byId("invert").ariaPressed = String(this.inverted);
    this.tree = new BoxTree(this.stacks, this.model, this.inverted);
    this.scroller.scrollTop = 0;
    this.zoom(this.tree.root);
  }

  /** @param {Box} box */
  zoom(box) {
    this.zoomed = this.selected = box;
    this.draw();
  }

  /** @param {Box | null | undefined} box */
  select(box) {
    if (!box) return;
    if (!this.rows[box.depth]?.boxes.some((placed) => placed.box === box)) this.zoomed = box;
    this.selected = box;
    this.draw();
    const top = box.depth * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.max(lowest, Math.min(this.scroller.scrollTop, top));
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

  /** @param {KeyboardEvent} event */
  onKey(event) {
    dispatchKey(event, {
      ArrowUp: () => this.select(this.selected.parent),
      ArrowDown: () => this.select(this.tree.children(this.selected)[0]),
      ArrowLeft: () => this.selectBeside(-1),
      ArrowRight: () => this.selectBeside(1),
      Enter: () => this.zoom(this.selected),
      Backspace: () => this.zoom(this.zoomed.parent ?? this.zoomed),
      Escape: this.zoomed.parent ? () => this.zoom(this.tree.root) : undefined,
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

  draw() {
    if (this.scroller.clientWidth === 0) return;
    this.rows = this.tree.layOut(this.zoomed, this.scroller.clientWidth);
    byId("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    byId("reset-zoom").hidden = !this.zoomed.parent;
    const details = this.describe(this.selected);
    if (this.model.showSource && this.stacks.data.functions[this.selected.function]?.file >= 0)
      details.push(button("link", "Show source", () => this.showSource()));
    byId("flame-details").replaceChildren(...details);
    this.paint();
  }

  paint() {
    paintRows(freshContext(this.canvas), this);
  }
}
