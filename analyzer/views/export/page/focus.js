// Gives the keyboard's focus a new place when what had it is drawn anew, or goes away.

/** @param {Element} target */
function isShown(target) {
  return target.getClientRects().length > 0;
}

export class FocusKeeper {
  /** @type {{target: HTMLElement, host: Element | null | undefined} | null} */
  last = null;

  constructor() {
    addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLElement)
        this.last = { target, host: target.parentElement?.closest("[id]") };
    });
  }

  /** @param {HTMLElement} fallback takes the focus if no button has replaced the one that had it */
  restore(fallback) {
    if (!this.last || isShown(this.last.target)) return;
    const { target, host } = this.last;
    const twin = [...(host?.querySelectorAll("button") ?? [])].find(
      (made) => made.textContent === target.textContent && isShown(made),
    );
    (twin ?? fallback).focus({ preventScroll: true });
  }
}
