// The timeline. Dragging over it selects a time range, and a thread's name selects that thread.

import { button, byId, dispatchKey, element, freshContext, redrawOnChange } from "./dom.js";
import { memoryLanes, threadLanes } from "./lanes.js";
import { selectedThreads } from "./processes.js";
import { themeValue } from "./theme.js";
import { showTooltip } from "./tooltip.js";
import { readable, readableTime } from "./units.js";

/** @import { ProfileData, Series } from "./data.js" */
/** @import { Lane } from "./lanes.js" */
/** @import { Scope } from "./stacks.js" */

const FIRST_LANES = 6;
const MORE_LANES = 24;
const PIXELS_PER_TICK = 110;
const SHORTEST_DRAG = 3;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Lane} lane
 */
function paintLane(canvas, { layers, top }) {
  const context = freshContext(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  for (const { colour, values } of layers) {
    context.beginPath();
    context.moveTo(0, height);
    for (let bucket = 0; bucket < values.length; bucket++) {
      const y =
        values[bucket] > 0 ? (height - 1) * (1 - Math.min(1, values[bucket] / top)) : height;
      context.lineTo((bucket * width) / values.length, y);
      context.lineTo(((bucket + 1) * width) / values.length, y);
    }
    context.lineTo(width, height);
    context.fillStyle = themeValue(colour);
    context.fill();
  }
}

/**
 * Labels at round times.
 * @param {ProfileData} data
 * @param {number} width
 */
function axisTicks({ start_ns, bucket_ns, bucket_count }, width) {
  const span = bucket_ns * bucket_count;
  const least = (span * PIXELS_PER_TICK) / Math.max(width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = [];
  for (let n = Math.ceil(start_ns / step); n * step < start_ns + span - least / 2; n++) {
    const tick = element("span", {}, readableTime(n * step));
    tick.style.left = `${(100 * (n * step - start_ns)) / span}%`;
    ticks.push(tick);
  }
  return ticks;
}

export class Timeline {
  track = byId("track");
  laneLimit = FIRST_LANES;
  /** @type {Lane[]} */
  lanes = [];
  /** @type {Uint8Array | null} */
  found = null;
  /** @type {Scope} */
  scope = { range: null, thread: null, process: null };
  /** @type {PointerEvent | null} */
  dragStart = null;

  /**
   * @param {ProfileData} data
   * @param {(change: Partial<Scope>) => void} onChange
   */
  constructor(data, onChange) {
    this.data = data;
    this.series = data.series[0];
    this.onChange = onChange;

    const { track } = this;
    track.onpointerdown = (event) => {
      if (event.button !== 0) return;
      track.setPointerCapture(event.pointerId);
      this.dragStart = event;
    };
    track.onpointermove = (event) => (this.dragStart ? this.dragTo(event) : this.hover(event));
    track.onpointerup = (event) => this.dragTo(event);
    track.onlostpointercapture = () => (this.dragStart = null);
    track.onpointerleave = (event) => showTooltip(event, null);
    track.onkeydown = (event) =>
      dispatchKey(event, {
        ArrowLeft: () => this.nudge(-1, event.shiftKey),
        ArrowRight: () => this.nudge(1, event.shiftKey),
      });
    redrawOnChange(track, () => this.draw());
  }

  /**
   * @param {Series} series
   * @param {Uint8Array | null} found
   * @param {Scope} scope
   */
  show(series, found, scope) {
    const isSame =
      series === this.series &&
      found === this.found &&
      scope.process === this.scope.process &&
      this.lanes.length > 0;
    Object.assign(this, { series, found, scope });
    if (isSame) this.drawScope();
    else this.draw();
  }

  /** @param {number} bucket */
  timeOf(bucket) {
    return readableTime(this.data.start_ns + bucket * this.data.bucket_ns);
  }

  /** @param {MouseEvent} event */
  bucketAt({ clientX }) {
    const { left, width } = this.track.getBoundingClientRect();
    const count = this.data.bucket_count;
    return Math.max(0, Math.min(count - 1, Math.floor(((clientX - left) / width) * count)));
  }

  /** @param {PointerEvent} event */
  dragTo(event) {
    if (!this.dragStart) return;
    showTooltip(event, null);
    const ends = [this.bucketAt(this.dragStart), this.bucketAt(event)];
    const isClick = Math.abs(event.clientX - this.dragStart.clientX) < SHORTEST_DRAG;
    this.onChange({
      range: isClick ? null : { from: Math.min(...ends), to: Math.max(...ends) + 1 },
    });
  }

  /**
   * @param {number} direction
   * @param {boolean} resizes moves the end alone
   */
  nudge(direction, resizes) {
    const count = this.data.bucket_count;
    const step = direction * Math.ceil(count / 50);
    if (!this.scope.range) {
      this.onChange({ range: { from: 0, to: Math.ceil(count / 10) } });
      return;
    }
    const { from, to } = this.scope.range;
    const move = Math.min(count - to, Math.max(resizes ? from + 1 - to : -from, step));
    this.onChange({ range: { from: resizes ? from : from + move, to: to + move } });
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const canvases = [...byId("lanes").children];
    const lane = this.lanes[canvases.findIndex((canvas) => canvas === event.target)];
    const bucket = this.bucketAt(event);
    const time = this.timeOf(bucket);
    const figures = lane?.layers.map(({ name, values }) =>
      element("span", {}, `${name} ${readable(values[bucket], lane.unit)}`),
    );
    showTooltip(event, lane ? [element("b", {}, `${lane.label} at ${time}`), ...figures] : null);
  }

  /** @param {Lane} lane */
  drawLabel({ label, thread, top, unit }) {
    if (thread === null)
      return element(
        "div",
        {},
        label,
        element("small", {}, unit === "bytes" ? readable(top, unit) : ""),
      );
    const made = button("", label, () => {
      if (thread !== "others")
        return this.onChange({ thread: thread === this.scope.thread ? null : thread });
      this.laneLimit += MORE_LANES;
      this.draw();
    });
    made.title =
      thread === "others"
        ? "Show more threads"
        : `Show only ${label}\n${this.data.images[this.data.threads[thread].image].command}`;
    return made;
  }

  draw() {
    const { data } = this;
    const shown = selectedThreads(data, { thread: null, process: this.scope.process });
    this.lanes = [
      ...threadLanes(data, this.series, this.found, shown, this.laneLimit),
      ...memoryLanes(data),
    ];
    const canvases = this.lanes.map(() => element("canvas"));
    byId("lane-labels").replaceChildren(...this.lanes.map((lane) => this.drawLabel(lane)));
    byId("lanes").replaceChildren(...canvases);
    byId("axis").replaceChildren(...axisTicks(data, this.track.clientWidth));
    this.lanes.forEach((lane, index) => paintLane(canvases[index], lane));
    this.drawScope();
  }

  drawScope() {
    const { range, thread } = this.scope;
    const band = byId("range-band");
    band.hidden = !range;
    if (range) {
      band.style.left = `${(100 * range.from) / this.data.bucket_count}%`;
      band.style.width = `${(100 * (range.to - range.from)) / this.data.bucket_count}%`;
    }
    this.lanes.forEach((lane, index) => {
      const isLeftOut = thread !== null && lane.thread !== null && lane.thread !== thread;
      byId("lanes").children[index].classList.toggle("left-out", isLeftOut);
      if (typeof lane.thread === "number")
        byId("lane-labels").children[index].ariaPressed = String(lane.thread === thread);
    });
  }
}
