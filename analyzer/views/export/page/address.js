// Keeps the view in the fragment of the page's address, so that it can be reloaded and shared, and
// so that Back undoes a step.

/**
 * A part that is null, false or empty is left out of the address.
 * @typedef {Record<string, string | number | boolean | null>} ViewState
 */

/**
 * A whole number from 0 up to `limit`, or else null: anyone can edit an address.
 * @param {string | null} text
 * @param {number} limit
 */
export function parseIndex(text, limit) {
  return text && /^\d+$/.test(text) && Number(text) < limit ? Number(text) : null;
}

export class Address {
  /** @type {string | null} the view at the last step; null until it is drawn from the address */
  fragment = null;
  wasTyping = false;

  /** @param {(parts: URLSearchParams) => void} restore */
  constructor(restore) {
    this.restore = restore;
    addEventListener("popstate", () => this.read());
  }

  read() {
    this.fragment = null;
    this.wasTyping = false;
    this.restore(new URLSearchParams(location.hash.slice(1)));
  }

  /**
   * @param {ViewState} state
   * @param {boolean} isTyping the letters of one search are one step
   */
  write(state, isTyping) {
    const parts = Object.entries(state).filter(([, value]) => value || value === 0);
    const fragment = `#${new URLSearchParams(parts.map(([key, value]) => [key, String(value)]))}`;
    const isStep = this.fragment !== null && fragment !== this.fragment;
    const replaces = isTyping && this.wasTyping;
    this.fragment = fragment;
    this.wasTyping = isTyping && (isStep || this.wasTyping);
    if (isStep) history[replaces ? "replaceState" : "pushState"](null, "", fragment);
  }
}
