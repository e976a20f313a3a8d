// Compiles, collects garbage, overflows its stack, and uses a worker and a child process.
const { execFileSync } = require("node:child_process");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

function churn() {
  let length = 0;
  for (let i = 0; i < 300000; i++) length += JSON.stringify({ i }).length;
  return length;
}

function descend(depth) {
  return descend(depth + 1) + 1;
}

if (isMainThread) {
  try {
    descend(0);
  } catch (error) {
    console.log(error.name, churn(), execFileSync("echo", ["child"]).toString());
  }
  new Worker(__filename).on("message", console.log);
} else {
  parentPort.postMessage(churn());
}
