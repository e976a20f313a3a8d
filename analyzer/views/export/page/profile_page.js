// The page of one profile: what is selected, and the sums that every view draws from.

import { button, byId, element } from "./dom.js";
import { FlameView } from "./flame.js";
import { ProfileTables } from "./profile_tables.js";
import { drawFoundShare, findFunctions } from "./search.js";
import { Shell, remembered } from "./shell.js";
import { SourceView } from "./source.js";
import { Grouping, Stacks } from "./stacks.js";
import { functionColour } from "./theme.js";
import { Timeline } from "./timeline.js";
import { counted, percent, placeName, readable } from "./units.js";

/** @import { Box, BoxTree } from "./boxes.js" */
/** @import { Finding, Place, ProfileData, Series } from "./data.js" */
/** @import { FlameModel } from "./flame.js" */
/** @import { Scope } from "./stacks.js" */

/** The source shows these beside the chosen metric. */
const SOURCE_METRICS = ["cpu", "alloc", "faults"];

export class ProfilePage {
  /** @type {Scope} */
  scope = { range: null, thread: null };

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
    this.weighValues = remembered(stacks.weigh.bind(stacks));
    this.weighSamples = remembered(stacks.weigh.bind(stacks));
    this.find = remembered(findFunctions);

    this.shell = new Shell({
      panels: [
        { id: "flame", label: "Flame graph" },
        { id: "functions", label: "Functions" },
        { id: "lines", label: "Lines" },
        { id: "source", label: "Source" },
        ...(data.pairs.length > 0 ? [{ id: "pairs", label: "Page faults" }] : []),
      ],
      measures: data.series.map(({ name, title, value }) => ({
        label: name,
        title,
        isEmpty: !value.some(Boolean),
      })),
      firstMeasure: data.series.findIndex(({ name }) => name === data.metric),
      draw: () => this.draw(),
      clear: () => this.narrow({ range: null, thread: null }),
    });
    byId("timeline").hidden = false;
    this.timeline = new Timeline(data, (change) => this.narrow(change));
    this.flame = new FlameView(stacks, this.flameModel());
    this.tables = new ProfileTables(this);
    this.source = new SourceView(data);
    byId("findings").append(...data.findings.map((finding) => this.drawFinding(finding)));
  }

  /** @returns {Series} */
  series() {
    return this.data.series[this.shell.measures.index];
  }

  values() {
    return this.weighValues(this.series(), this.scope, "value");
  }

  samples() {
    return this.weighSamples(this.series(), this.scope, "samples");
  }

  found() {
    return this.find(this.stacks, this.shell.search);
  }

  /** @param {Partial<Scope>} change */
  narrow(change) {
    this.scope = { ...this.scope, ...change };
    this.shell.update();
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
      `${readable(value, unit)} (${percent(value, tree.root.value)})`;
    const samples = counted(tree.sum(box, this.samples()), "sample");
    if (!box.parent) return [`${title} ${readable(box.value, unit)}`, samples];
    if (tree.inverted) return [cost(box.value), samples];
    const self = box.nodes.reduce((sum, node) => sum + tree.widths.self[node], 0);
    return [`Total ${cost(box.value)}`, `Self ${cost(self)}`, samples];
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
    };
  }

  sourceColumns() {
    const others = this.data.series.filter(
      (series) => series !== this.series() && SOURCE_METRICS.includes(series.name),
    );
    return [this.series(), ...others].flatMap((series, index) => {
      const weights = index === 0 ? this.values() : this.stacks.weigh(series, this.scope);
      const { self, total } = this.byLine().sum(weights);
      const scale = { unit: series.unit, whole: weights.total[0] };
      const withCalls = { ...scale, title: `${series.name} total`, bySite: total };
      return index === 0
        ? [{ ...scale, title: `${series.name} self`, bySite: self }, withCalls]
        : [withCalls];
    });
  }

  /** @param {Finding} finding */
  drawFinding({ kind, share, share_of, text, advice, place }) {
    const where = placeName(this.data.files, place);
    const head = element(
      "h2",
      {},
      element("span", "tag", kind),
      `${percent(share, 1)} of ${share_of}`,
    );
    head.append(
      where
        ? button("link", where, () => this.showSource(place))
        : element("span", "muted", place.short),
    );
    return element(
      "article",
      "card",
      head,
      element("p", {}, text),
      element("p", "muted", advice ?? ""),
    );
  }

  drawChips() {
    const { range, thread } = this.scope;
    const time = (/** @type {number} */ bucket) => this.timeline.timeOf(bucket);
    const chips = [];
    if (range)
      chips.push(
        button("chip", `${time(range.from)} to ${time(range.to)}`, () =>
          this.narrow({ range: null }),
        ),
      );
    if (thread !== null)
      chips.push(button("chip", this.data.threads[thread], () => this.narrow({ thread: null })));
    byId("chips").replaceChildren(...chips);
  }

  draw() {
    const found = this.found();
    const panel = this.shell.panel();
    this.timeline.show(this.series(), found?.stacks ?? null, this.scope);
    this.drawChips();
    drawFoundShare(found, this.values());
    byId("total").textContent =
      `${this.series().title}: ${readable(this.values().total[0], this.series().unit)}`;
    if (panel === "flame") this.flame.show(this.flameModel(), found?.functions ?? null);
    else if (panel === "functions" || panel === "lines") this.tables.drawCosts(panel);
    else if (panel === "source")
      this.source.show(this.sourceColumns(), this.stacks.blame(this.values()));
    else this.tables.drawPairs();
  }
}
