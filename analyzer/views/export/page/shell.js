// What the page of a profile and that of a comparison share: overview, tabs, search and keys.

import { Address } from "./address.js";
import { button, byId, dispatchKey, element } from "./dom.js";
import { FocusKeeper } from "./focus.js";
import { followSystemTheme, toggleTheme } from "./theme.js";
import { counted } from "./units.js";

/** @import { ViewState } from "./address.js" */
/** @import { FlameView } from "./flame.js" */
/** @import { Overview } from "./data.js" */

/** @typedef {{label: string, title?: string, isEmpty?: boolean}} Option */

/**
 * @typedef {object} ShellPage
 * @property {FlameView} flame
 * @property {() => void} draw
 * @property {() => void} [clear] for the Escape key, when there is no zoom or search to end
 * @property {() => ViewState} [state] its own part of the address
 * @property {(parts: URLSearchParams) => void} [restore]
 */

const OPEN_WARNINGS = 2;

/** @param {Overview} overview */
export function drawOverview({ title, commands, facts, warnings, started }) {
  document.title = `${title} · profinj`;
  byId("title").textContent = title;
  byId("started").textContent = started ?? "";
  byId("commands").append(
    ...commands.map((command) => element("code", { title: command }, command)),
  );
  for (const { label, value, detail } of facts) {
    const figure = element("dd", {}, value, element("small", {}, detail));
    byId("facts").append(element("div", {}, element("dt", {}, label), figure));
  }
  const items = warnings.map((text) => element("p", "warning", text));
  byId("warnings").append(...items.slice(0, OPEN_WARNINGS));
  const rest = items.slice(OPEN_WARNINGS);
  const summary = element("summary", {}, counted(rest.length, "more warning"));
  if (rest.length > 0) byId("warnings").append(element("details", {}, summary, ...rest));
}

/** A row of buttons of which one is chosen, and which is one stop for the Tab key. */
export class Choice {
  /**
   * @param {HTMLElement} host
   * @param {Option[]} options
   * @param {() => void} onChange
   * @param {number} index of the one that is chosen at first
   */
  constructor(host, options, onChange, index = 0) {
    this.index = index;
    this.onChange = onChange;
    this.isTabs = host.role === "tablist";
    this.buttons = options.map(({ label, title, isEmpty }, index) => {
      const made = button(isEmpty ? "muted" : "", label, () => this.choose(index));
      return Object.assign(made, { role: this.isTabs ? "tab" : "radio", title: title ?? "" });
    });
    host.append(...this.buttons);
    const move = (/** @type {number} */ step) => () => {
      this.step(step);
      this.buttons[this.index].focus();
    };
    host.onkeydown = (event) => dispatchKey(event, { ArrowLeft: move(-1), ArrowRight: move(1) });
    this.draw();
  }

  /** @param {number} index */
  choose(index) {
    this.index = index;
    this.draw();
    this.onChange();
  }

  /** @param {number} step */
  step(step) {
    this.choose((this.index + step + this.buttons.length) % this.buttons.length);
  }

  draw() {
    this.buttons.forEach((made, index) => {
      made[this.isTabs ? "ariaSelected" : "ariaChecked"] = String(index === this.index);
      made.tabIndex = index === this.index ? 0 : -1;
    });
  }
}

/**
 * Ignores case. Text is looked for as typed, and also as a regular expression if it is one.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function searchTest(text) {
  const lower = text.toLowerCase();
  const contains = (/** @type {string} */ name) => name.toLowerCase().includes(lower);
  // As a pattern, the name of a label like "[truncated]" would match nearly everything.
  if (/^\[[^\]]*\]$/.test(text)) return contains;
  try {
    const pattern = new RegExp(text, "i");
    return (name) => contains(name) || pattern.test(name);
  } catch {
    return contains;
  }
}

export class Shell {
  searchBox = /** @type {HTMLInputElement} */ (byId("search"));
  /** @type {((name: string) => boolean) | null} */
  search = null;
  isPending = false;
  mustDraw = false;
  isDragging = false;
  focusKeeper = new FocusKeeper();
  address = new Address((parts) => this.restore(parts));

  /**
   * @param {ShellPage} page
   * @param {object} choices
   * @param {{id: string, label: string}[]} choices.panels
   * @param {Option[]} choices.measures what the widths may stand for
   * @param {number} [choices.firstMeasure]
   */
  constructor(page, { panels, measures, firstMeasure = 0 }) {
    this.page = page;
    this.panels = panels;
    this.measureNames = measures.map(({ label }) => label);
    this.firstMeasure = firstMeasure;
    this.tabs = new Choice(byId("tabs"), panels, () => this.update());
    this.measures = new Choice(byId("measures"), measures, () => this.update(), firstMeasure);
    this.searchBox.oninput = () => this.setSearch(this.searchBox.value);
    const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
    byId("help").onclick = showKeys;
    byId("theme").onclick = toggleTheme;
    byId("next-match").onclick = () => this.goToMatch(1);
    byId("previous-match").onclick = () => this.goToMatch(-1);
    followSystemTheme();

    // Any input may change the view or remove what has the focus. A whole drag is one step.
    for (const type of ["click", "keydown", "pointerup"])
      addEventListener(type, () => this.schedule(), true);
    for (const type of ["gotpointercapture", "lostpointercapture"])
      addEventListener(type, () => {
        this.isDragging = type === "gotpointercapture";
        this.schedule();
      });

    const actions = {
      ...Object.fromEntries(panels.map(({ id }, index) => [index + 1, () => this.open(id, true)])),
      "/": () => this.searchBox.select(),
      "?": showKeys,
      m: () => this.measures.step(1),
      M: () => this.measures.step(-1),
      i: () => byId("invert").click(),
      d: toggleTheme,
      t: () => byId("track").focus(),
      n: () => this.goToMatch(1),
      N: () => this.goToMatch(-1),
      Escape: () => page.flame.resetZoom() || (this.search ? this.setSearch("") : page.clear?.()),
    };
    const leaveSearch = () => this.open(this.panel(), true);
    const searchActions = {
      Enter: () => (leaveSearch(), this.goToMatch(1)),
      Escape: () => (this.setSearch(""), leaveSearch()),
    };
    addEventListener("keydown", (event) => {
      if (!byId("keys").hasAttribute("open"))
        dispatchKey(event, event.target === this.searchBox ? searchActions : actions);
    });
  }

  panel() {
    return this.panels[this.tabs.index].id;
  }

  /**
   * @param {string} id of a panel
   * @param {boolean} takesFocus
   */
  open(id, takesFocus = false) {
    this.tabs.choose(this.panels.findIndex((panel) => panel.id === id));
    if (takesFocus) this.panelElement().focus();
  }

  panelElement() {
    return byId(this.panel()).querySelector("canvas") ?? byId(this.panel());
  }

  /**
   * In a table, the rows that a search leaves are its matches.
   * @param {number} step 1 or -1
   */
  goToMatch(step) {
    if (!this.search) return;
    if (["source", "calls"].includes(this.panel())) this.open("flame", true);
    this.drawIfNeeded();
    if (this.panel() === "flame") return this.page.flame.selectMatch(step);
    const rows = [...byId(this.panel()).querySelectorAll("tbody tr")];
    const at = rows.findIndex((row) => row.classList.contains("current"));
    const row = rows.at(at < 0 ? Math.min(step, 0) : (at + step) % rows.length);
    rows[at]?.classList.remove("current");
    row?.classList.add("current");
    row?.querySelector("button")?.focus();
  }

  /** @param {URLSearchParams} parts */
  restore(parts) {
    const measure = this.measureNames.indexOf(parts.get("metric") ?? "");
    this.measures.choose(measure < 0 ? this.firstMeasure : measure);
    this.tabs.choose(
      Math.max(
        0,
        this.panels.findIndex(({ id }) => id === parts.get("view")),
      ),
    );
    this.setSearch(parts.get("search") ?? "");
    this.page.restore?.(parts);
    this.page.flame.restore(parts);
  }

  /** @returns {ViewState} */
  state() {
    return {
      metric: this.measureNames[this.measures.index],
      view: this.panel(),
      search: this.searchBox.value,
      ...this.page.state?.(),
      ...this.page.flame.state(),
    };
  }

  /** Draws the view that the address names. */
  start() {
    this.address.read();
    this.drawIfNeeded();
  }

  /** @param {string} text */
  setSearch(text) {
    this.searchBox.value = text;
    this.search = text.trim() ? searchTest(text.trim()) : null;
    byId("match-buttons").hidden = !this.search;
    this.update();
  }

  /** Draws once before the next frame, however much has changed. */
  update() {
    for (const { id } of this.panels) byId(id).hidden = id !== this.panel();
    byId("tooltip").hidden = true;
    this.mustDraw = true;
    this.schedule();
  }

  drawIfNeeded() {
    if (this.mustDraw) this.page.draw();
    this.mustDraw = false;
  }

  schedule() {
    if (this.isPending) return;
    this.isPending = true;
    requestAnimationFrame(() => {
      this.isPending = false;
      this.drawIfNeeded();
      this.focusKeeper.restore(this.panelElement());
      if (!this.isDragging)
        this.address.write(this.state(), document.activeElement === this.searchBox);
    });
  }
}

/**
 * Remembers a function's last result for as long as its arguments stay the same.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...inputs: Arguments) => Result} compute
 * @returns {(...inputs: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{inputs: Arguments, result: Result} | null} */
  let last = null;
  return (...inputs) => {
    if (!last || last.inputs.some((input, index) => input !== inputs[index]))
      last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}
