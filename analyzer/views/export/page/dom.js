// Builds elements. Strings become text nodes, never markup.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> | string} properties or a class
 * @param {Content[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  made.append(...children);
  return made;
}

/** @param {string} id of an element of page.html */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} className
 * @param {Content} content
 * @param {() => void} onclick
 */
export function button(className, content, onclick) {
  return element("button", { className, onclick }, content);
}

/**
 * Sizes a canvas's pixels to its place on the page, which clears it.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Calls `draw` when an element's width or the colour scheme changes.
 * @param {HTMLElement} watched
 * @param {() => void} draw
 */
export function redrawOnChange(watched, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (watched.clientWidth > 0 && watched.clientWidth !== width) requestAnimationFrame(draw);
    width = watched.clientWidth;
  }).observe(watched);
  addEventListener("themechange", draw);
}

/**
 * Runs the action that a key is bound to. Keys that belong to the browser are left alone.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => void) | undefined>} actions
 */
export function dispatchKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}
