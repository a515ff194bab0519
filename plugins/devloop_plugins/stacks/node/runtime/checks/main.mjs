// The driver: `main.mjs report|prove UNIT LIMIT_S FILE...`.

import { appendFileSync } from "node:fs";

import { account, runTest, testsIn } from "../runner.mjs";
import { unitNamed } from "../units.mjs";
import { log, outFile, reset } from "./job.mjs";
import { Prover } from "./prove.mjs";

const TEST_FIXTURES = new URL("fixtures.mjs", import.meta.url).href;

const [mode, id, limitS, ...files] = process.argv.slice(2);
const unit = unitNamed(id);
const tests = files.flatMap((file) => testsIn(unit, file));

async function run(test, settings) {
  await reset();
  return runTest(unit, test, Number(limitS), { ...settings, TEST_FIXTURES });
}

/** Writes each outcome as soon as it is known, and `finished` only once all have run. */
async function report() {
  for (const test of tests) {
    const outcome = await run(test, {});
    const record = { test: test.id, result: outcome.result, ...(outcome.error && (await evidence(outcome))) };
    const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
    appendFileSync(outFile("outcomes"), `${JSON.stringify(record, wellFormed)}\n`);
    if (outcome.isLate) return; // the others would most likely hang too
  }
  appendFileSync(outFile("finished"), "");
}

async function evidence(outcome) {
  const printed = outcome.result === "failed" ? (await log()).trim().slice(-1500) : "";
  const service = printed && `The service printed:\n${printed}\nThe test's calls and output:\n`;
  return { ...outcome.error.compared, stack: service + account({ ...outcome, output: outcome.output.slice(-1500) }) };
}

async function prove() {
  const prover = new Prover(unit, Number(limitS), run);
  for (const test of tests) if (await prover.canFail(test)) appendFileSync(outFile("proven"), `${test.id}\n`);
}

await { report, prove }[mode]();
process.exit();
