// Paints the rows of a flame graph that are in view.

import { themeValue } from "./theme.js";

/** @import { PlacedBox } from "./boxes.js" */
/** @import { FlameView } from "./flame.js" */

export const ROW_HEIGHT = 22;
const LABEL_PADDING = 5;
const FADED = 0.5;

/**
 * @param {string} name
 * @param {number} room in characters
 */
function fitLabel(name, room) {
  if (name.length <= room) return name;
  // The end of a qualified name says more than its namespaces.
  const last = name.replace(/^(\w+::)+(?=.)/, "");
  return last.length <= room ? last : `${last.slice(0, room - 1)}…`;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{left: number, width: number}} place
 * @param {number} top
 */
function fillBox(context, { left, width }, top) {
  const start = Math.round(left);
  const size = Math.max(1, Math.round(left + width) - start - 1);
  context.beginPath();
  context.roundRect(start, top, size, ROW_HEIGHT - 1, size > 8 ? 3 : 0);
  context.fill();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {FlameView} view
 */
export function paintRows(context, view) {
  const [ink, match, neutral] = ["text", "match", "neutral"].map(themeValue);
  context.font = `12px ${themeValue("mono")}`;
  context.textBaseline = "middle";
  const characterWidth = context.measureText("m").width;
  const showsSelection = view.selected !== view.zoomed;

  /** @type {(placed: PlacedBox, top: number) => void} */
  const paintBox = (placed, top) => {
    const { box, left, width } = placed;
    const isMatch = view.matches?.[box.function];
    const isFaded = view.matches ? !isMatch : box.depth < view.zoomed.depth;
    context.globalAlpha = isFaded ? FADED : 1;
    context.fillStyle = isMatch ? match : view.model.colour(view.tree, box);
    fillBox(context, placed, top);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = ink;
    if (showsSelection && box === view.selected) context.stroke();
    const room = Math.floor((width - 2 * LABEL_PADDING) / characterWidth);
    if (room < 3) return;
    const name = view.stacks.data.functions[box.function]?.short ?? "all";
    context.globalAlpha = isFaded ? 0.7 : 1;
    context.fillText(fitLabel(name, room), left + LABEL_PADDING, top + ROW_HEIGHT / 2, width);
  };

  context.lineWidth = 2;
  const { scrollTop, clientHeight } = view.scroller;
  const end = Math.min(view.rows.length, (scrollTop + clientHeight) / ROW_HEIGHT);
  for (let depth = Math.floor(Math.max(0, scrollTop) / ROW_HEIGHT); depth < end; depth++) {
    const top = depth * ROW_HEIGHT - scrollTop;
    context.globalAlpha = 1;
    context.fillStyle = neutral;
    for (const sliver of view.rows[depth].slivers)
      if (sliver.width >= 1) fillBox(context, sliver, top);
    for (const placed of view.rows[depth].boxes) paintBox(placed, top);
  }
}
