// The function that hot_loop.js spends its time in, and inlines. A sample at its last division
// falls in the caller, so there are many.
exports.step = function step(x) {
  return 1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (x + 1) + 1) + 1) + 1) + 1) + 1) + 1) + 1); // hot line
};
