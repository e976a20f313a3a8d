// Usage: node drive.mjs BROWSER SCENARIO FILE [ARGUMENT...]
//
// Opens a file in headless Chromium or Firefox, runs a scenario on it, and prints what that saw as
// JSON. It fails on any error in the console, and on any request for the network.

import { pathToFileURL } from "node:url";
import playwright from "playwright-core";
import * as navigationScenarios from "./navigation.mjs";
import * as otherScenarios from "./other_viewers.mjs";
import * as pageScenarios from "./page.mjs";

const [executablePath, name, file, ...parameters] = process.argv.slice(2);
const scenario = { ...pageScenarios, ...navigationScenarios, ...otherScenarios }[name];
const problems = [];

// Playwright's `firefox` needs a patched build. A distribution's speaks WebDriver BiDi.
const isFirefox = /firefox[^/]*$/.test(executablePath);
const browser = await (isFirefox
  ? playwright._bidiFirefox.launch({ executablePath })
  : playwright.chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] }));
try {
  const page = await browser.newPage({
    viewport: { width: 1280, height: 1000 },
    offline: !isFirefox,
  });
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on(
    "request",
    (request) => /^(file|data|blob):/.test(request.url()) || problems.push(request.url()),
  );
  await page.goto(pathToFileURL(file).href);
  console.log(JSON.stringify(await scenario(page, ...parameters)));
} finally {
  await browser.close();
  problems.forEach((problem) => console.error(problem));
  process.exitCode = problems.length > 0 ? 1 : 0;
}
