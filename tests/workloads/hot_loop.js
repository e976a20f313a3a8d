// Spends a second of CPU time in one generated function, and in one that is inlined into it.
const { step } = require("./hot_helper.js");

function hotLoop(steps) {
  let x = 1;
  for (let i = 0; i < steps; i++) x = step(x);
  return x;
}

function driver() {
  let sum = 0;
  while (process.cpuUsage().user < 1e6) sum += hotLoop(1e6);
  return sum;
}

console.log("pid", process.pid);
console.log("sum", driver());
