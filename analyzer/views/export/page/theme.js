// Light and dark, and the colours that are drawn on a canvas.

/** @import { FunctionInfo } from "./data.js" */

/** The first hue, the range of hues, and the saturation in light and in dark. */
const KIND_COLOURS = {
  user: [14, 24, 92, 66],
  system: [202, 20, 58, 36],
  generated: [110, 45, 48, 32],
  none: [220, 0, 8, 8],
  state: [245, 10, 28, 16],
};

function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme() {
  setTheme(!isDark());
}

export function followSystemTheme() {
  const wish = matchMedia("(prefers-color-scheme: dark)");
  wish.addEventListener("change", () => setTheme(wish.matches));
  setTheme(wish.matches);
}

/** @param {string} name of a variable of the style sheet */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * The kind of code picks the family, and the name a shade that tells neighbours apart.
 * @param {Pick<FunctionInfo, "kind" | "short">} info
 */
export function functionColour({ kind, short }) {
  let hash = 0;
  for (let i = 0; i < short.length; i++) hash = (hash * 31 + short.charCodeAt(i)) % 1009;
  const [hue, range, lightSaturation, darkSaturation] = KIND_COLOURS[kind];
  const saturation = isDark() ? darkSaturation : lightSaturation;
  const lightness = (isDark() ? 33 : 72) + (hash % 7);
  return `hsl(${hue + (range * hash) / 1009} ${saturation}% ${lightness}%)`;
}

/** @param {number} change from -1, gone, through 0 to 1, new */
export function changeColour(change) {
  if (change === 0) return themeValue("neutral");
  const strength = Math.sqrt(Math.abs(change));
  const lightness = isDark() ? 26 + 18 * strength : 90 - 26 * strength;
  return `hsl(${change > 0 ? 4 : 212} ${isDark() ? 62 : 86}% ${lightness}%)`;
}
