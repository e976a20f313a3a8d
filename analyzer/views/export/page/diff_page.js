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
/** @import { Change, DiffData } from "./data.js" */
/** @import { FlameModel } from "./flame.js" */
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
    this.shell = new Shell({
      panels: [
        { id: "flame", label: "Flame graph" },
        { id: "functions", label: "Functions" },
      ],
      measures: [
        { label: "Widths after", title: "From the second run" },
        { label: "Widths before", title: "From the first run, which shows what has gone" },
      ],
      draw: () => this.draw(),
    });
    byId("legend-kinds").hidden = true;
    byId("legend-changes").hidden = false;
    this.flame = new FlameView(stacks, this.flameModel());
  }

  /**
   * @param {BoxTree} tree
   * @param {Box} box
   */
  compare(tree, box) {
    const [before, after, variance] = [this.before, this.after, this.variance].map((weights) =>
      tree.sum(box, weights),
    );
    const significant =
      Math.abs(after - before) > Math.max(STANDARD_ERRORS * Math.sqrt(variance), ROUNDING);
    return { before, after, significant };
  }

  /** @returns {FlameModel} */
  flameModel() {
    const { unit } = this.data;
    return {
      widths: this.shell.measures.index === 0 ? this.after : this.before,
      present: this.both,
      colour: (tree, box) => {
        const { before, after, significant } = this.compare(tree, box);
        return changeColour(significant ? (after - before) / Math.max(before, after) : 0);
      },
      figures: (tree, box) => {
        const { before, after, significant } = this.compare(tree, box);
        const change = readableChange(before, after, unit);
        return [
          `${readable(before, unit)} → ${readable(after, unit)}`,
          significant ? change : `${change}, ${WITHIN_ERROR}`,
        ];
      },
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
    return [
      {
        title: "Change in self",
        className: "number",
        key: ({ before, after }) => Math.abs(after - before),
        content: ({ before, after, significant }) =>
          element(
            "span",
            !significant ? "muted" : after > before ? "worse" : "better",
            readableChange(before, after, unit),
          ),
      },
      figure("Before", ({ before }) => before),
      figure("After", ({ after }) => after),
      { title: "Function", className: "name", key: ({ name }) => name },
      { title: "Module", className: "note", key: ({ module }) => module },
      {
        title: "Note",
        className: "note",
        key: ({ significant }) => (significant ? "" : WITHIN_ERROR),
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
