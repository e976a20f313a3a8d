// What the page of a profile and that of a comparison share: overview, tabs, search and keys.

import { button, byId, dispatchKey, element } from "./dom.js";
import { followSystemTheme, toggleTheme } from "./theme.js";
import { counted } from "./units.js";

/** @import { Overview } from "./data.js" */

/** @typedef {{label: string, title?: string, isEmpty?: boolean}} Option */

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

  /**
   * @param {object} page
   * @param {{id: string, label: string}[]} page.panels
   * @param {Option[]} page.measures what the widths may stand for
   * @param {number} [page.firstMeasure]
   * @param {() => void} page.draw
   * @param {() => void} [page.clear] for the Escape key, when there is no search to end
   */
  constructor({ panels, measures, firstMeasure, draw, clear }) {
    this.panels = panels;
    this.draw = draw;
    this.tabs = new Choice(byId("tabs"), panels, () => this.update());
    this.measures = new Choice(byId("measures"), measures, () => this.update(), firstMeasure);
    this.searchBox.oninput = () => this.setSearch(this.searchBox.value);
    const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
    byId("help").onclick = showKeys;
    byId("theme").onclick = toggleTheme;
    followSystemTheme();

    const actions = {
      ...Object.fromEntries(panels.map(({ id }, index) => [index + 1, () => this.open(id, true)])),
      "/": () => this.searchBox.select(),
      "?": showKeys,
      m: () => this.measures.step(1),
      M: () => this.measures.step(-1),
      i: () => byId("invert").click(),
      d: toggleTheme,
      t: () => byId("track").focus(),
      Escape: () => (this.search ? this.setSearch("") : clear?.()),
    };
    const leaveSearch = () => this.open(this.panel(), true);
    const searchActions = { Enter: leaveSearch, Escape: () => (this.setSearch(""), leaveSearch()) };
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
    if (takesFocus) (byId(id).querySelector("canvas") ?? byId(id)).focus();
  }

  /** @param {string} text */
  setSearch(text) {
    this.searchBox.value = text;
    this.search = text.trim() ? searchTest(text.trim()) : null;
    this.update();
  }

  /** Draws once before the next frame, however much has changed. */
  update() {
    for (const { id } of this.panels) byId(id).hidden = id !== this.panel();
    byId("tooltip").hidden = true;
    if (this.isPending) return;
    this.isPending = true;
    requestAnimationFrame(() => {
      this.isPending = false;
      this.draw();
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
