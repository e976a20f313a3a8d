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

// So that step is also compiled alone, which is how its inlined lines are recognised.
Array.from({ length: 2e5 }, (_, i) => i).forEach(step);
console.log("pid", process.pid);
console.log("sum", driver());
