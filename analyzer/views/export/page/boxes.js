// The boxes of a flame graph: stacks merged by function, from their roots or from their leaves.
// A box's children are worked out when they are first asked for, so only what is wide enough to
// see costs anything.

/** @import { Stacks, Weights } from "./stacks.js" */

/**
 * @typedef {object} Box
 * @property {number} function -1 at the root
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} value its width
 * @property {number[]} nodes those that it merges
 * @property {number[]} origins for each of them, the node that has its weight
 * @property {Box[] | null} children the widest first
 */

/** @typedef {{box: Box, left: number, width: number}} PlacedBox */

/**
 * `slivers` stand for the boxes that are too narrow to draw.
 * @typedef {{boxes: PlacedBox[], slivers: {left: number, width: number}[]}} Row
 */

const NARROWEST_BOX = 2;
/** A search leads to the boxes of this many stacks, the costliest. */
const MOST_FOUND_STACKS = 2000;

/**
 * @param {number} id
 * @param {Box | null} parent
 * @returns {Box}
 */
function emptyBox(id, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  return { function: id, parent, depth, value: 0, nodes: [], origins: [], children: null };
}

export class BoxTree {
  /**
   * @param {Stacks} stacks
   * @param {{widths: Weights, present: Weights}} weights
   * @param {boolean} inverted
   * @param {number | null} anchor an inverted tree has only this function's total, by its callers
   */
  constructor(stacks, { widths, present }, inverted, anchor = null) {
    this.stacks = stacks;
    this.widths = widths;
    this.present = present;
    this.inverted = inverted;
    this.anchor = anchor;
    /** @type {keyof Weights} the weight that a box takes from its origins */
    this.part = inverted && anchor === null ? "self" : "total";
    this.root = { ...emptyBox(-1, null), value: widths.total[0], nodes: [0], origins: [0] };
  }

  /**
   * The part of any weights that lies in a box.
   * @param {Box} box
   * @param {Weights} weights
   */
  sum(box, weights) {
    if (!box.parent) return weights.total[0];
    const values = weights[this.part];
    return box.origins.reduce((sum, node) => sum + values[node], 0);
  }

  /**
   * @param {Box} box
   * @param {(node: number, origin: number) => void} visit
   */
  visitNextNodes(box, visit) {
    const { count, parent, firstChild, nextSibling } = this.stacks;
    if (!this.inverted) {
      for (const node of box.nodes)
        for (let child = firstChild[node]; child > 0; child = nextSibling[child])
          if (this.present.total[child] > 0) visit(child, child);
    } else if (box.parent) {
      box.nodes.forEach((node, i) => parent[node] > 0 && visit(parent[node], box.origins[i]));
    } else if (this.anchor !== null) {
      const inside = this.stacks.markStacksWith(this.only(this.anchor));
      for (let node = 1; node < count; node++)
        if (inside[node] && !inside[parent[node]]) visit(node, node);
    } else {
      for (let node = 1; node < count; node++) if (this.present.self[node] > 0) visit(node, node);
    }
  }

  /** @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const values = this.widths[this.part];
    /** @type {Map<number, Box>} */
    const byFunction = new Map();
    this.visitNextNodes(box, (node, origin) => {
      const id = this.stacks.function[node];
      let child = byFunction.get(id);
      if (!child) byFunction.set(id, (child = emptyBox(id, box)));
      child.value += values[origin];
      child.nodes.push(node);
      child.origins.push(origin);
    });
    box.children = [...byFunction.values()]
      .filter(({ value }) => value > 0)
      .sort((a, b) => b.value - a.value);
    return box.children;
  }

  /** @param {number} id */
  only(id) {
    return this.stacks.data.functions.map((_, other) => other === id);
  }

  /**
   * @param {number[]} path functions, from the top down
   * @returns {Box | undefined}
   */
  boxOf(path) {
    /** @type {Box | undefined} */
    let box = this.root;
    for (const id of path) box = box && this.children(box).find((child) => child.function === id);
    return box;
  }

  /**
   * The topmost boxes of some functions, the widest first. The tree must have no anchor.
   * @param {boolean[]} functions
   */
  find(functions) {
    const { stacks, inverted } = this;
    const inside = stacks.markStacksWith(functions);
    const values = this.widths[this.part];
    const nodes = [...inside.keys()].filter(
      (node) => inside[node] && values[node] > 0 && (inverted || !inside[stacks.parent[node]]),
    );
    const boxes = nodes
      .sort((a, b) => values[b] - values[a])
      .slice(0, MOST_FOUND_STACKS)
      .flatMap((node) => {
        const path = stacks.functionsFrom(node);
        const end = path.findIndex((id) => functions[id]) + 1;
        return this.boxOf(inverted ? path.slice(0, end) : path.reverse()) ?? [];
      });
    return [...new Set(boxes)].sort((a, b) => b.value - a.value);
  }

  /**
   * @param {Box} zoomed it and all above it take the whole width
   * @param {number} width in pixels
   * @returns {Row[]}
   */
  layOut(zoomed, width) {
    /** @type {Row[]} */
    const rows = lineage(zoomed).map((box) => ({ boxes: [{ box, left: 0, width }], slivers: [] }));
    const scale = width / zoomed.value;
    for (let above = rows[rows.length - 1]; above.boxes.length > 0; above = rows[rows.length - 1]) {
      /** @type {Row} */
      const row = { boxes: [], slivers: [] };
      for (const placed of above.boxes) this.placeChildren(placed, scale, row);
      rows.push(row);
    }
    return rows;
  }

  /**
   * @param {PlacedBox} parent
   * @param {number} scale
   * @param {Row} row
   */
  placeChildren({ box: parent, left }, scale, row) {
    let rest = 0;
    for (const box of this.children(parent)) {
      const width = box.value * scale;
      if (width >= NARROWEST_BOX) {
        row.boxes.push({ box, left, width });
        left += width;
      } else {
        rest += width;
      }
    }
    if (rest > 0) row.slivers.push({ left, width: rest });
  }
}

/**
 * The boxes from the root down to this one.
 * @param {Box} box
 */
export function lineage(box) {
  const boxes = [box];
  for (let above = box.parent; above; above = above.parent) boxes.push(above);
  return boxes.reverse();
}

/**
 * The functions from the top down to a box.
 * @param {Box} box
 */
export function pathOf(box) {
  return lineage(box)
    .slice(1)
    .map((step) => step.function);
}
