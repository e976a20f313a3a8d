// Scenarios for the HTML page. They use it as a person would, and return what it then shows.

import {
  ROW_HEIGHT,
  click,
  drag,
  openTab,
  pointAt,
  pointAtBox,
  press,
  rowsOf,
  settle,
  textOf,
} from "./actions.mjs";

export async function byMouse(page) {
  const seen = {
    total: await textOf(page, "#total"),
    lanes: await page.locator("#lane-labels > *").allTextContents(),
  };
  await pointAtBox(page, 0.1, "first_phase");
  await click(page);
  await pointAtBox(page, 0.9, "first_phase");
  seen.zoomed = await textOf(page, "#flame-details");
  await page.getByRole("button", { name: "Reset zoom" }).click();
  await page.getByRole("button", { name: "Invert" }).click();
  await pointAt(page, "#flame-canvas", 0.01, 1.5 * ROW_HEIGHT);
  seen.invertedFirst = await textOf(page, "#tooltip b");

  await page.locator("#search").fill("^SECOND_|no such name");
  seen.found = await textOf(page, "#found");
  await page.locator("#search").fill("");

  await openTab(page, "Functions");
  seen.functions = await rowsOf(page, "#functions");
  await page.getByRole("button", { name: /^Function/ }).click();
  seen.byName = (await rowsOf(page, "#functions")).map((row) => row[3]);

  await page.getByRole("button", { name: /^worker \(/ }).click();
  seen.inWorker = await rowsOf(page, "#functions");
  await page.locator(".chip").click();

  await page.getByRole("radio", { name: "alloc", exact: true }).click();
  await openTab(page, "Lines");
  seen.allocatingLines = await rowsOf(page, "#lines");
  await page.locator("#lines td .link").first().click();
  seen.source = await textOf(page, ".marked");
  await openTab(page, "Page faults");
  seen.pairs = await rowsOf(page, "#pairs");
  return seen;
}

export async function timeRange(page) {
  await openTab(page, "Functions");
  await drag(page, 0.4, 0.15);
  return { range: await textOf(page, ".chip"), functions: await rowsOf(page, "#functions") };
}

export async function byKeyboard(page) {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const seen = { light: await background() };
  await page.emulateMedia({ colorScheme: "dark" });
  await settle(page);
  seen.dark = await background();
  await press(page, "d");
  seen.toggled = await background();

  await press(page, "1", "i", "ArrowDown", "ArrowDown", "Enter");
  seen.caller = await textOf(page, "#flame-details b");
  seen.isZoomed = [await page.locator("#reset-zoom").isVisible()];
  await press(page, "Escape");
  seen.isZoomed.push(await page.locator("#reset-zoom").isVisible());
  await press(page, "ArrowDown", "s");
  seen.source = await textOf(page, ".marked");

  await press(page, "/", ..."mid", "Enter", "m");
  seen.search = await page.locator("#search").inputValue();
  seen.metric = await textOf(page, "#measures [aria-checked=true]");
  await press(page, "Escape", "Escape", "t", "ArrowRight", "Shift+ArrowRight");
  seen.ranges = [await page.locator(".chip").count()];
  await press(page, "Escape");
  seen.ranges.push(await page.locator(".chip").count());
  return seen;
}

export async function everyView(page) {
  let text = "";
  await pointAt(page, "#flame-canvas", 0.5, ROW_HEIGHT * 1.5);
  for (const name of await page.getByRole("tab").allTextContents()) {
    await openTab(page, name);
    if (name === "Source" && (await page.locator(".fold button").count()) > 0)
      await page.locator(".fold button").first().click();
    text += await page.locator("td [title]").evaluateAll((all) => all.map((cell) => cell.title));
    text += (await textOf(page, "header")) + (await textOf(page, "main"));
  }
  return {
    text,
    scripts: await page.locator("script").count(),
    injected: await page.locator("#x").count(),
  };
}

/** Red, green and blue at the left end of a row of the flame graph, above its label. */
async function colourOfRow(page, row) {
  await settle(page);
  return page
    .locator("#flame-canvas")
    .evaluate(
      (canvas, y) => [...canvas.getContext("2d").getImageData(20, y, 1, 1).data].slice(0, 3),
      row * ROW_HEIGHT + 2,
    );
}

export async function comparison(page) {
  await press(page, "1", "i", "ArrowDown");
  const seen = { after: [await textOf(page, "#flame-details"), await colourOfRow(page, 1)] };
  await press(page, "ArrowUp", "m", "ArrowDown");
  seen.before = [await textOf(page, "#flame-details"), await colourOfRow(page, 1)];
  await openTab(page, "Functions");
  seen.changes = await rowsOf(page, "#functions");
  return seen;
}

/** Also the page's CPU time for each action, which no test should judge. */
export async function manyStacks(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuTime = async () => {
    await settle(page);
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
  };
  const milliseconds = {};
  const steps = {
    zoom: ["1", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"],
    invert: ["i"],
    search: ["/", "1"],
    range: ["Escape", "i", "t", "ArrowRight", "ArrowRight"],
    functions: ["Escape", "Escape", "2"],
    lines: ["3"],
  };
  for (const [name, keys] of Object.entries(steps)) {
    await press(page, ...keys.slice(0, -1));
    const start = await cpuTime();
    await press(page, keys.at(-1));
    milliseconds[name] = Math.round((await cpuTime()) - start);
  }
  const elements = await page.locator("*").count();
  return {
    milliseconds,
    elements,
    total: await textOf(page, "#total"),
    rows: await rowsOf(page, "#functions"),
  };
}
