// Numbers and places as people read them, and as the terminal reports print them.

/** @import { SourceFile, Unit } from "./data.js" */

const SCALES = {
  ns: { step: 1000, names: ["ns", "µs", "ms", "s"] },
  bytes: { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] },
};
const WHOLE_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * @param {number} value
 * @param {Unit} unit
 */
export function readable(value, unit) {
  if (unit === "count" || value === 0) return WHOLE_NUMBER.format(value);
  const { step, names } = SCALES[unit];
  let scale = 0;
  for (; scale + 1 < names.length && Math.abs(value) >= 999.5; scale++) value /= step;
  const size = Math.abs(value);
  const decimals = scale === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${names[scale]}`;
}

/**
 * A point in the run, to as many digits as it has: "2 s", "12.35 s".
 * @param {number} ns
 */
export function readableTime(ns) {
  const scale = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
  return ns === 0 ? "0" : `${Number((ns / 1000 ** scale).toFixed(6))} ${SCALES.ns.names[scale]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * "1.20 s (35.0%)"
 * @param {number} value
 * @param {{unit: Unit, whole: number}} scale
 */
export function readableShare(value, { unit, whole }) {
  return `${readable(value, unit)} (${percent(value, whole)})`;
}

/**
 * "+1.20 s (+35.0%)"
 * @param {number} before
 * @param {number} after
 * @param {Unit} unit
 */
export function readableChange(before, after, unit) {
  const sign = after < before ? "−" : "+";
  const size = Math.abs(after - before);
  if (size === 0) return "0";
  return `${sign}${readable(size, unit)} (${before > 0 ? sign + percent(size, before) : "new"})`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${readable(count, "count")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * "parse.c:41", or nothing where the file is unknown.
 * @param {SourceFile[]} files
 * @param {{file: number, line: number}} place
 */
export function placeName(files, { file, line }) {
  if (file < 0) return "";
  const name = files[file].path.replace(/.*\//, "");
  return line ? `${name}:${line}` : name;
}
