// Scenarios for finding one's way in the HTML page: its address, zoom, search, callers and filters.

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

async function viewOf(page) {
  return {
    details: await textOf(page, "#flame-details b"),
    total: await textOf(page, "#total"),
    search: await page.locator("#search").inputValue(),
    chips: await page.locator(".chip").allTextContents(),
  };
}

async function goBack(page) {
  await page.evaluate(
    () =>
      new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        history.back();
      }),
  );
  return viewOf(page);
}

/** Presses a button by the keyboard, and tells what has the focus then. */
async function focusAfter(page, selector) {
  await page.locator(selector).first().focus();
  await press(page, "Enter");
  return page.evaluate(() => document.activeElement.tagName);
}

async function chooseMetric(page, name) {
  await page.getByRole("radio", { name, exact: true }).click();
}

async function followZoom(page, seen) {
  const zoomed = () => textOf(page, "#flame-details b");
  const isNoted = async () => (await settle(page), page.locator(".unfiltered").first().isVisible());
  await pointAtBox(page, 0.6, "app+0x20");
  await click(page);
  seen.zoom = { clicked: await zoomed() };
  seen.notes = [await isNoted()];
  await drag(page, 0.45, 0.6);
  seen.absent = await textOf(page, "#flame-details");
  seen.notes.push(await isNoted());
  await drag(page, 0.1, 0.6);
  seen.zoom.range = await zoomed();
  await press(page, "i");
  seen.zoom.inverted = await zoomed();
  await press(page, "i");
  seen.zoom.upright = await zoomed();
  await press(page, "t", "Escape", "Escape");
  seen.escaped = await zoomed();
  await goBack(page);
  await goBack(page);
  seen.zoom.back = await zoomed();
}

export async function navigation(page) {
  const seen = {};
  await followZoom(page, seen);
  await press(page, "Escape", "Escape");
  await pointAtBox(page, 0.6, "app+0x20");
  await click(page);
  await drag(page, 0.1, 0.6);
  await press(page, "/", ..."0x50");
  seen.view = await viewOf(page);
  await page.reload();
  seen.reloaded = await viewOf(page);
  seen.undone = await goBack(page);
  seen.undoneTwice = await goBack(page);

  await press(page, "1");
  seen.focus = [await focusAfter(page, "#reset-zoom")];
  const figure = () => textOf(page, "#flame-details span");
  await press(page, "/", ..."0x50", "Enter");
  seen.matches = [await figure()];
  await press(page, "n");
  seen.matches.push(await figure());
  await page.getByRole("button", { name: "Next match" }).click();
  seen.matches.push(await figure());
  await press(page, "/", ..."13f0", "Enter");
  seen.deepMatch = [
    await textOf(page, "#flame-details b"),
    await page.locator("#flame-scroller").evaluate(({ scrollTop }) => scrollTop > 0),
  ];

  await press(page, "2", "/", ..."0x50", "Enter", "Enter");
  seen.callers = await rowsOf(page, "#callers");
  await page.locator("#callers").getByRole("button", { name: "app+0x20" }).click();
  seen.callees = await rowsOf(page, "#callees");
  seen.focus.push(await focusAfter(page, "#callees td button"));
  seen.focus.push(await focusAfter(page, "#lane-labels button"));
  seen.focus.push(await focusAfter(page, ".chip"));

  await page.evaluate(() => {
    location.hash =
      "metric=x&view=x&range=9-x&thread=99&process=99&zoom=1.x.999&source=9-&function=-1";
  });
  await settle(page);
  seen.damaged = await textOf(page, "#total");
  return seen;
}

export async function deepSource(page) {
  await page.setViewportSize({ width: 1024, height: 900 });
  await openTab(page, "Source");
  const seen = { firstSource: await textOf(page, ".marked") };
  await openTab(page, "Flame graph");
  await page.locator("#flame-scroller").evaluate((scroller) => {
    scroller.scrollIntoView();
    scroller.scrollTop = 500;
  });
  await settle(page);
  await pointAt(page, "#flame-canvas", 0.3, 10 * ROW_HEIGHT);
  seen.box = await textOf(page, "#tooltip b");
  await click(page);
  await pointAt(page, "#flame-canvas", 0.31, 10 * ROW_HEIGHT);
  seen.boxAfterClick = await textOf(page, "#tooltip b");
  const { x, y } = await page.locator("#flame-canvas").boundingBox();
  const at = { clientX: x + 100, clientY: y + 10 * ROW_HEIGHT };
  await page.mouse.dblclick(at.clientX, at.clientY);
  // Over WebDriver BiDi, that reaches Firefox as two single clicks.
  if (await page.evaluate(() => navigator.userAgent.includes("Firefox")))
    await page.locator("#flame-canvas").dispatchEvent("dblclick", at);
  seen.source = await textOf(page, ".marked");

  await openTab(page, "Lines");
  seen.lines = await rowsOf(page, "#lines");
  await page.locator("#user-code").click();
  seen.withLibraries = await rowsOf(page, "#lines");
  await openTab(page, "Functions");
  seen.names = (await rowsOf(page, "#functions")).map((row) => row[3]);
  seen.cutNames = await page
    .locator("#functions td.name")
    .evaluateAll((cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length);
  return seen;
}

export async function heapRanges(page) {
  const seen = [];
  await openTab(page, "Functions");
  for (const [from, to] of [
    [0.1, 0.2],
    [0.3, 0.7],
    [0.6, 0.65],
    [0.7, 0.95],
  ]) {
    await drag(page, from, to);
    for (const metric of ["peak", "live"]) {
      await chooseMetric(page, metric);
      seen.push({
        metric,
        range: await textOf(page, ".chip"),
        functions: await rowsOf(page, "#functions"),
      });
    }
  }
  return seen;
}

export async function processes(page) {
  await openTab(page, "Processes");
  const seen = {
    facts: await textOf(page, "#facts"),
    lanes: await page.locator("#lane-labels > *").allTextContents(),
    rows: await rowsOf(page, "#processes"),
    ownWords: await page.locator("#processes td b").allTextContents(),
  };
  await focusAfter(page, "#processes td button");
  await openTab(page, "Functions");
  seen.functions = await rowsOf(page, "#functions");
  await page.locator(".chip").click();
  await chooseMetric(page, "wall");
  seen.wall = await textOf(page, "#total");
  seen.wallRows = await rowsOf(page, "#functions");
  return seen;
}

export async function locks(page) {
  const seen = { finding: await textOf(page, "#findings article") };
  await openTab(page, "Functions");
  for (const metric of ["lock-wait", "lock-holders"]) {
    await chooseMetric(page, metric);
    seen[metric] = await rowsOf(page, "#functions");
  }
  await page.locator("#findings p button").first().click();
  seen.chip = await textOf(page, ".chip");
  return seen;
}

export async function markedLine(page) {
  await openTab(page, "Source");
  return {
    comment: await textOf(page, ".marked .comment"),
    total: await page.locator(".marked td").nth(1).getAttribute("title"),
  };
}

export async function lines(page) {
  await press(page, "3");
  return rowsOf(page, "#lines");
}
