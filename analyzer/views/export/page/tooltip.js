// The one tooltip, which follows the mouse and stays inside the window.

import { byId } from "./dom.js";

/** @import { Content } from "./dom.js" */

/**
 * @param {MouseEvent} event
 * @param {Content[] | null} content null hides the tooltip
 */
export function showTooltip(event, content) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !content;
  if (!content) return;
  tooltip.replaceChildren(...content);
  const gap = 14;
  const left = Math.min(event.clientX + gap, innerWidth - tooltip.offsetWidth - 2 * gap);
  const fitsBelow = event.clientY + gap + tooltip.offsetHeight < innerHeight;
  const top = event.clientY + (fitsBelow ? gap : -gap - tooltip.offsetHeight);
  tooltip.style.translate = `${Math.max(0, left)}px ${top}px`;
}
