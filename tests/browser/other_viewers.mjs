// Scenarios for the SVG flame graph and for speedscope.

export async function picture(page) {
  const box = (name) => page.locator(`g[data-name="${name}"] rect`).first();
  const width = (name) => box(name).evaluate((rectangle) => rectangle.getBBox().width);
  await box("second_phase").click({ force: true });
  const zoomed = {
    second_phase: await width("second_phase"),
    first_phase: await width("first_phase"),
  };
  page.once("dialog", (dialog) => dialog.accept("SECOND"));
  await page.locator("#search").click();
  return {
    zoomed,
    found: parseFloat((await page.locator("#search").textContent()).split(": ")[1]),
  };
}

/** The table of its "sandwich" view: each function's total and self, in milliseconds. */
export async function speedscope(page, profile) {
  await page.locator("input[type=file]").setInputFiles(profile);
  await page.getByText("Sandwich").click();
  await page.getByRole("cell", { name: "first_phase" }).waitFor();
  const rows = await page
    .locator("tr:has(td)")
    .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
  const milliseconds = (text) =>
    parseFloat(text) * { s: 1e3, ms: 1, µs: 1e-3, ns: 1e-6 }[text.match(/[µmn]?s/)[0]];
  return Object.fromEntries(
    rows
      .filter(([total]) => /^[\d.]+[µmn]?s/.test(total))
      .map(([total, self, name]) => [name, [total, self].map(milliseconds)]),
  );
}
