// What a person does in the HTML page, and reads from it.

export const ROW_HEIGHT = 22;

/** The page draws before the next frame. */
export function settle(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

export async function textOf(page, selector) {
  await settle(page);
  return page.locator(selector).first().textContent();
}

export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settle(page);
  }
}

export async function openTab(page, name) {
  await page.getByRole("tab", { name }).click();
  await settle(page);
}

/** The texts of each row's cells. A cost is given by its share. */
export async function rowsOf(page, table) {
  await settle(page);
  return page
    .locator(`${table} tbody tr`)
    .evaluateAll((rows) =>
      rows.map((row) =>
        [...row.cells].map((cell) => (cell.querySelector(".share") ?? cell).textContent),
      ),
    );
}

/** Moves the mouse over a part of the width of an element, and some pixels below its top. */
export async function pointAt(page, selector, part, down) {
  await page.locator(selector).scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator(selector).boundingBox();
  await page.mouse.move(x + width * part, y + down);
  await settle(page);
}

/** Goes down the flame graph at a part of its width, until the tooltip names a function. */
export async function pointAtBox(page, part, name) {
  for (let row = 0; row < 20; row++) {
    await pointAt(page, "#flame-canvas", part, (row + 0.5) * ROW_HEIGHT);
    if ((await page.locator("#tooltip b").allTextContents())[0] === name) return;
  }
  throw new Error(`no box of ${name} at ${part} of the width`);
}

export async function click(page) {
  await page.mouse.down();
  await page.mouse.up();
  await settle(page);
}

export async function drag(page, from, to) {
  await pointAt(page, "#track", from, 30);
  await page.mouse.down();
  await pointAt(page, "#track", to, 30);
  await page.mouse.up();
  await settle(page);
}
