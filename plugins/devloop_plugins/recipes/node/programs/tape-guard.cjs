// Loaded before tape, so that a test which throws or never ends is one named failure, and the others still run.
const { Test } = require(require.resolve("tape", { paths: ["."] }));
const { setTimeout, clearTimeout } = globalThis; // tests may replace them
const { run } = Test.prototype;
const LIMIT_MS = 100000;

Test.prototype.run = function () {
  if (this._timeout == null) {
    const timer = setTimeout(() => {
      this.fail(`Test timed out after ${LIMIT_MS} ms`);
      this.end();
    }, LIMIT_MS).unref();
    this.once("end", () => clearTimeout(timer));
  }
  try {
    return run.call(this);
  } catch (error) {
    if (this.ended || this.calledEnd) throw error;
    this.error(error || new Error(`${error} was thrown`));
    this.end();
  }
};
