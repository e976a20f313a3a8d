// The page of a comparison: a flame graph coloured by change, and the functions that changed.

import { byId, element } from "./dom.js";
import { FlameView } from "./flame.js";
import { drawFoundShare, findFunctions } from "./search.js";
import { Shell, remembered } from "./shell.js";
import { Stacks } from "./stacks.js";
import { SortableTable } from "./table.js";
import { changeColour } from "./theme.js";
import { readable, readableChange } from "./units.js";

/** @import { Box, BoxTree } from "./boxes.js" */
/** @import { Change, Compared, DiffData } from "./data.js" */
/** @import { FlameModel } from "./flame.js" */
/** @import { Weights } from "./stacks.js" */
/** @import { Column } from "./table.js" */

const STANDARD_ERRORS = 1.96;
const ROUNDING = 0.5;
const WITHIN_ERROR = "within sampling error";

export class DiffPage {
  /** @type {SortableTable<Change>} */
  table = new SortableTable(byId("functions"));

  /** @param {DiffData} data */
  constructor(data) {
    const stacks = new Stacks(data);
    this.data = data;
    this.stacks = stacks;
    const [before, after] = data.sides;
    const overBothSides = (/** @type {"value" | "variance"} */ key) =>
      stacks.accumulate(Float64Array.from(before[key], (part, node) => part + after[key][node]));
    this.before = stacks.accumulate(new Float64Array(before.value));
    this.after = stacks.accumulate(new Float64Array(after.value));
    this.both = overBothSides("value");
    this.variance = overBothSides("variance");
    this.find = remembered(findFunctions);
    this.shell = new Shell(this, {
      panels: [
        { id: "flame", label: "Flame graph" },
        { id: "functions", label: "Functions" },
      ],
      measures: [
        { label: "Widths after", title: "From the second run" },
        { label: "Widths before", title: "From the first run, which shows what has gone" },
      ],
    });
    byId("legend-kinds").hidden = true;
    byId("legend-changes").hidden = false;
    this.flame = new FlameView(stacks, this.flameModel());
  }

  /**
   * The error is that of `profinj diff` for two single runs.
   * @param {(weights: Weights) => number} sum
   * @returns {Compared}
   */
  compare(sum) {
    const [before, after, variance] = [this.before, this.after, this.variance].map(sum);
    const oneSample = variance > 0 ? variance / (before + after) : 0;
    const error = STANDARD_ERRORS * Math.sqrt(variance) + oneSample;
    const significant = Math.abs(after - before) > Math.max(error, ROUNDING);
    return { before, after, error, significant };
  }

  /** @param {Compared} compared */
  describe({ before, after, error }) {
    const { unit } = this.data;
    return readableChange(before, after, unit) + (error > 0 ? ` ±${readable(error, unit)}` : "");
  }

  /**
   * @param {BoxTree} tree
   * @param {Box} box
   */
  boxFigures(tree, box) {
    const { unit } = this.data;
    const judged = (/** @type {Compared} */ compared) =>
      this.describe(compared) + (compared.significant ? "" : `, ${WITHIN_ERROR}`);
    const whole = this.compare((weights) => tree.sum(box, weights));
    const figures = [
      `${tree.part === "self" ? "Self" : "Total"} ${readable(whole.before, unit)} → ${readable(whole.after, unit)}`,
      judged(whole),
    ];
    if (tree.inverted || !box.parent) return figures;
    const own = this.compare(({ self }) => box.nodes.reduce((sum, node) => sum + self[node], 0));
    return own.before + own.after > 0 ? [...figures, `Self ${judged(own)}`] : figures;
  }

  /** @returns {FlameModel} */
  flameModel() {
    return {
      widths: this.shell.measures.index === 0 ? this.after : this.before,
      present: this.both,
      colour: (tree, box) => {
        const { before, after, significant } = this.compare((weights) => tree.sum(box, weights));
        return changeColour(significant ? (after - before) / Math.max(before, after) : 0);
      },
      figures: (tree, box) => this.boxFigures(tree, box),
    };
  }

  /** @returns {Column<Change>[]} */
  columns() {
    const { unit } = this.data;
    /** @type {(title: string, key: (change: Change) => number) => Column<Change>} */
    const figure = (title, key) => ({
      title,
      className: "number",
      key,
      content: (change) => readable(key(change), unit),
    });
    /** @type {(part: "self" | "total") => Column<Change>} */
    const change = (part) => ({
      title: `Change in ${part}`,
      className: "number",
      key: ({ [part]: { before, after } }) => Math.abs(after - before),
      content: ({ [part]: compared }) => {
        const colour = compared.after > compared.before ? "worse" : "better";
        return element("span", compared.significant ? colour : "muted", this.describe(compared));
      },
    });
    return [
      change("self"),
      figure("Self before", ({ self }) => self.before),
      figure("Self after", ({ self }) => self.after),
      { title: "Function", className: "name", key: ({ name }) => name },
      change("total"),
      { title: "Module", className: "note", key: ({ module }) => module },
      {
        title: "Note",
        className: "note",
        key: ({ self, total }) => {
          if (self.significant === total.significant) return self.significant ? "" : WITHIN_ERROR;
          return `${self.significant ? "total" : "self"} ${WITHIN_ERROR}`;
        },
      },
    ];
  }

  draw() {
    const { search } = this.shell;
    const found = this.find(this.stacks, search);
    const model = this.flameModel();
    drawFoundShare(found, model.widths);
    if (this.shell.panel() === "flame") this.flame.show(model, found?.functions ?? null);
    else
      this.table.show(
        this.columns(),
        this.data.changes.filter(({ name }) => !search || search(name)),
      );
  }
}
