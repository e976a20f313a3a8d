// Spends a second of CPU time in one generated function.
function hotLoop(steps) {
  let sum = 0;
  for (let i = 0; i < steps; i++) sum = (Math.imul(sum, 31) + i) | 0; // hot line
  return sum;
}

function driver() {
  let sum = 0;
  while (process.cpuUsage().user < 1e6) sum ^= hotLoop(3e6);
  return sum;
}

console.log("pid", process.pid);
console.log("sum", driver());
