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
   */
  constructor(stacks, { widths, present }, inverted) {
    this.stacks = stacks;
    this.widths = widths;
    this.present = present;
    this.inverted = inverted;
    this.root = { ...emptyBox(-1, null), value: widths.total[0], nodes: [0], origins: [0] };
  }

  /**
   * The part of any weights that lies in a box.
   * @param {Box} box
   * @param {Weights} weights
   */
  sum(box, weights) {
    if (!box.parent) return weights.total[0];
    const values = this.inverted ? weights.self : weights.total;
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
    } else {
      for (let node = 1; node < count; node++) if (this.present.self[node] > 0) visit(node, node);
    }
  }

  /** @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const values = this.inverted ? this.widths.self : this.widths.total;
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

  /**
   * The box that has the same functions above it as one of another tree, or the nearest there is.
   * @param {Box} other
   */
  counterpart(other) {
    let box = this.root;
    for (const step of lineage(other).slice(1)) {
      const child = this.children(box).find((candidate) => candidate.function === step.function);
      if (!child) break;
      box = child;
    }
    return box;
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
