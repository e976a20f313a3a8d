// Usage: node drive.mjs CHROMIUM SCENARIO FILE [ARGUMENT...]
//
// Opens a file in headless Chromium, runs a scenario on it, and prints what that saw as JSON. It
// fails on any error in the console, and on any request for the network.

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import * as otherScenarios from "./other_viewers.mjs";
import * as pageScenarios from "./page.mjs";

const [executablePath, name, file, ...parameters] = process.argv.slice(2);
const scenario = { ...pageScenarios, ...otherScenarios }[name];
const problems = [];

const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, offline: true });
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
