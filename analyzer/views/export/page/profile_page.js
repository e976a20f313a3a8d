// The page of one profile: what is selected, and the sums that every view draws from.

import { parseIndex } from "./address.js";
import { CallersView } from "./callers.js";
import { button, byId } from "./dom.js";
import { drawFinding } from "./findings.js";
import { FlameView } from "./flame.js";
import { seriesInRange } from "./heap_range.js";
import { ProcessTable, listProcesses, selectedThreads } from "./processes.js";
import { ProfileTables } from "./profile_tables.js";
import { drawFoundShare, findFunctions } from "./search.js";
import { Shell, remembered } from "./shell.js";
import { SourceView } from "./source.js";
import { Grouping, Stacks } from "./stacks.js";
import { functionColour } from "./theme.js";
import { Timeline } from "./timeline.js";
import { counted, readable, readableShare } from "./units.js";

/** @import { Box, BoxTree } from "./boxes.js" */
/** @import { Place, ProfileData, Series } from "./data.js" */
/** @import { FlameModel } from "./flame.js" */
/** @import { Scope, Weights } from "./stacks.js" */

/** The source shows these beside the chosen metric. */
const SOURCE_METRICS = ["cpu", "alloc", "faults"];

/**
 * For each site, the first on the same line. A line may hold a function and a lambda that it calls,
 * and a sample in both counts once.
 * @param {ProfileData} data
 */
function firstOnLine({ sites }) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  return sites.file.map((file, site) => {
    const key = `${file}:${sites.line[site]}`;
    if (!firsts.has(key)) firsts.set(key, site);
    return firsts.get(key) ?? site;
  });
}

export class ProfilePage {
  /** @type {Scope} */
  scope = { range: null, thread: null, process: null };

  /** @param {ProfileData} data */
  constructor(data) {
    const stacks = new Stacks(data);
    const siteIndexes = [...data.sites.line.keys()];
    this.data = data;
    this.stacks = stacks;
    this.byFunction = remembered(
      () => new Grouping(stacks, data.sites.function, data.functions.length),
    );
    this.byLine = remembered(() => new Grouping(stacks, siteIndexes, siteIndexes.length));
    this.byPlace = remembered(() => new Grouping(stacks, firstOnLine(data), siteIndexes.length));
    this.weighValues = remembered(stacks.weigh.bind(stacks));
    this.weighSamples = remembered(stacks.weigh.bind(stacks));
    this.weighWaiting = remembered(stacks.waiting.bind(stacks));
    this.inRange = remembered(seriesInRange);
    this.threadsIn = remembered(selectedThreads);
    this.processes = listProcesses(data);
    this.find = remembered(findFunctions);

    this.shell = new Shell(this, {
      panels: [
        { id: "flame", label: "Flame graph" },
        { id: "functions", label: "Functions" },
        { id: "lines", label: "Lines" },
        { id: "source", label: "Source" },
        ...(data.pairs.length > 0 ? [{ id: "pairs", label: "Page faults" }] : []),
        { id: "calls", label: "Callers" },
        ...(this.processes.size > 1 ? [{ id: "processes", label: "Processes" }] : []),
      ],
      measures: data.series.map(({ name, title, value }) => ({
        label: name,
        title,
        isEmpty: !value.some(Boolean),
      })),
      firstMeasure: data.series.findIndex(({ name }) => name === data.metric),
    });
    byId("timeline").hidden = false;
    this.timeline = new Timeline(data, (change) => this.narrow(change));
    this.flame = new FlameView(stacks, this.flameModel());
    this.tables = new ProfileTables(this);
    this.source = new SourceView(data);
    this.callers = new CallersView(this);
    this.processTable = new ProcessTable(this);
    byId("findings").append(...data.findings.map((finding) => drawFinding(this, finding)));
  }

  state() {
    const { range, thread, process } = this.scope;
    return {
      range: range && `${range.from}-${range.to}`,
      thread,
      process,
      function: this.callers.chosen,
      source: this.source.place && `${this.source.place.file}-${this.source.place.line}`,
      libraries: !this.tables.userCode.checked,
    };
  }

  /** @param {URLSearchParams} parts */
  restore(parts) {
    const { bucket_count, threads, images, functions, files } = this.data;
    const pair = (/** @type {string} */ key) => (parts.get(key) ?? "").split("-");
    const [from, to] = pair("range").map((text) => parseIndex(text, bucket_count + 1) ?? NaN);
    const process = parseIndex(parts.get("process"), images.length);
    this.scope = {
      range: from < to ? { from, to } : null,
      thread: parseIndex(parts.get("thread"), threads.length),
      process: this.processes.has(process ?? -1) ? process : null,
    };
    this.callers.chosen = parseIndex(parts.get("function"), functions.length);
    this.tables.userCode.checked = !parts.has("libraries");
    const file = parseIndex(pair("source")[0], files.length);
    if (file === null) this.source.place = null;
    else this.source.goTo({ file, line: parseIndex(pair("source")[1], Infinity) ?? 0 });
  }

  /** @returns {Series} */
  series() {
    return this.data.series[this.shell.measures.index];
  }

  seriesInRange() {
    return this.inRange(this.data, this.series(), this.scope.range);
  }

  threads() {
    return this.threadsIn(this.data, this.scope);
  }

  values() {
    return this.weighValues(this.seriesInRange(), this.scope.range, this.threads(), "value");
  }

  samples() {
    return this.weighSamples(this.seriesInRange(), this.scope.range, this.threads(), "samples");
  }

  /** Null unless the metric is wall time. */
  waiting() {
    return this.series().name === "wall" ? this.weighWaiting(this.values()) : null;
  }

  /**
   * "1.20 s running, 300 ms waiting", in wall time alone.
   * @param {(weights: Weights) => number} sum
   */
  wallSplit(sum) {
    const waiting = this.waiting();
    if (!waiting) return [];
    const running = sum(this.values()) - sum(waiting);
    return [`${readable(running, "ns")} running, ${readable(sum(waiting), "ns")} waiting`];
  }

  found() {
    return this.find(this.stacks, this.shell.search);
  }

  /** @param {Partial<Scope>} change */
  narrow(change) {
    this.scope = { ...this.scope, ...change };
    this.shell.update();
  }

  clear() {
    this.narrow({ range: null, thread: null, process: null });
  }

  /** @param {number} id of a function */
  showCallers(id) {
    this.callers.chosen = id;
    this.shell.open("calls");
  }

  /** @param {number} id of a function */
  showInFlame(id) {
    this.shell.open("flame");
    this.shell.drawIfNeeded();
    this.flame.zoomToFunction(id);
  }

  /** @param {Place} place */
  showSource(place) {
    if (place.file < 0) return;
    this.source.goTo(place);
    this.shell.open("source");
  }

  /**
   * The line of a function through which most of its cost goes.
   * @param {number} id
   * @returns {Place}
   */
  hottestPlace(id) {
    const { sites, functions } = this.data;
    const { total } = this.byLine().sum(this.values());
    const own = [...total.keys()].filter(
      (site) => sites.function[site] === id && sites.line[site] > 0,
    );
    const [site] = own.sort((a, b) => total[b] - total[a]);
    return own.length > 0
      ? { ...functions[id], file: sites.file[site], line: sites.line[site] }
      : functions[id];
  }

  /**
   * @param {BoxTree} tree
   * @param {Box} box
   */
  boxFigures(tree, box) {
    const { unit, title } = this.series();
    const cost = (/** @type {number} */ value) =>
      readableShare(value, { unit, whole: tree.root.value });
    const rest = [
      ...this.wallSplit((weights) => tree.sum(box, weights)),
      counted(tree.sum(box, this.samples()), "sample"),
    ];
    if (!box.parent) return [`${title} ${readable(box.value, unit)}`, ...rest];
    if (tree.inverted) return [cost(box.value), ...rest];
    const self = box.nodes.reduce((sum, node) => sum + tree.widths.self[node], 0);
    return [`Total ${cost(box.value)}`, `Self ${cost(self)}`, ...rest];
  }

  /** @returns {FlameModel} */
  flameModel() {
    return {
      widths: this.values(),
      present: this.values(),
      colour: (_, box) =>
        functionColour(this.data.functions[box.function] ?? { kind: "none", short: "" }),
      figures: (tree, box) => this.boxFigures(tree, box),
      showSource: (_, box) => this.showSource(this.hottestPlace(box.function)),
      showCallers: (id) => this.showCallers(id),
    };
  }

  sourceColumns() {
    const others = this.data.series.filter(
      (series) => series !== this.series() && SOURCE_METRICS.includes(series.name),
    );
    return [this.series(), ...others].flatMap((series, index) => {
      const weights =
        index === 0 ? this.values() : this.stacks.weigh(series, this.scope.range, this.threads());
      const { self, total } = this.byPlace().sum(weights);
      const scale = { unit: series.unit, whole: weights.total[0] };
      const withCalls = { ...scale, title: `${series.name} total`, bySite: total };
      return index === 0
        ? [{ ...scale, title: `${series.name} self`, bySite: self }, withCalls]
        : [withCalls];
    });
  }

  drawChips() {
    const { range, thread, process } = this.scope;
    const time = (/** @type {number} */ bucket) => this.timeline.timeOf(bucket);
    const chips = [];
    if (range)
      chips.push(
        button("chip", `${time(range.from)} to ${time(range.to)}`, () =>
          this.narrow({ range: null }),
        ),
      );
    if (thread !== null)
      chips.push(
        button("chip", this.data.threads[thread].label, () => this.narrow({ thread: null })),
      );
    const chosen = this.processes.get(process ?? -1);
    if (chosen) {
      const chip = button("chip", chosen.label, () => this.narrow({ process: null }));
      chips.push(Object.assign(chip, { title: chosen.command }));
    }
    byId("chips").replaceChildren(...chips);
    document.body.classList.toggle("narrowed", chips.length > 0);
  }

  draw() {
    const found = this.found();
    const panel = this.shell.panel();
    this.timeline.show(this.series(), found?.stacks ?? null, this.scope);
    this.drawChips();
    drawFoundShare(found, this.values());
    const { title, unit } = this.series();
    const total = `${title}: ${readable(this.values().total[0], unit)}`;
    byId("total").textContent = [total, ...this.wallSplit(({ total }) => total[0])].join("; ");
    if (panel === "flame") this.flame.show(this.flameModel(), found?.functions ?? null);
    else if (panel === "functions" || panel === "lines") this.tables.drawCosts(panel);
    else if (panel === "source")
      this.source.show(
        this.sourceColumns(),
        this.byPlace().sum(this.stacks.chargeToUser(this.values())).self,
      );
    else if (panel === "calls") this.callers.draw();
    else if (panel === "processes") this.processTable.draw();
    else this.tables.drawPairs();
  }
}
