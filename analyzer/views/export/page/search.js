// What a search finds in the stacks.

import { byId } from "./dom.js";
import { counted, percent } from "./units.js";

/** @import { Stacks, Weights } from "./stacks.js" */

/** @typedef {{functions: boolean[], stacks: Uint8Array}} Found */

/**
 * @param {Stacks} stacks
 * @param {((name: string) => boolean) | null} test
 * @returns {Found | null}
 */
export function findFunctions(stacks, test) {
  if (!test) return null;
  const functions = stacks.data.functions.map(({ name, short }) => test(name) || test(short));
  return { functions, stacks: stacks.markStacksWith(functions) };
}

/**
 * Says how much lies in stacks with a function that was found.
 * @param {Found | null} found
 * @param {Weights} weights
 */
export function drawFoundShare(found, { self, total }) {
  let text = "";
  if (found) {
    const share = percent(
      self.reduce((sum, value, node) => sum + value * found.stacks[node], 0),
      total[0],
    );
    text = `${counted(found.functions.filter(Boolean).length, "function")}, ${share}`;
  }
  byId("found").textContent = text;
}
