// Runs each Node unit's tests, on data of their own.

import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

import { account, runTest, testsFolder, testsIn } from "./runner.mjs";
import { manifest, unitNamed } from "./units.mjs";

const LIMIT_S = 120;
const TEST_FIXTURES = new URL("fixtures.mjs", import.meta.url).href;

async function resultOf(unit, test) {
  if (unit.waived.includes(test.id)) return "waived";
  const DATA_DIR = mkdtempSync(path.join(tmpdir(), "data-"));
  const outcome = await runTest(unit, test, LIMIT_S, { DATA_DIR, TEST_FIXTURES });
  rmSync(DATA_DIR, { recursive: true, force: true });
  if (outcome.error) console.log(`${outcome.result}: ${test.id}\n${account(outcome)}\n`);
  return outcome.result;
}

async function passes(unit) {
  console.log(`== ${unit.id}`);
  const files = readdirSync(testsFolder(unit), { recursive: true }).filter((file) => file.endsWith(".test.mjs"));
  const counts = { passed: 0 };
  for (const test of files.sort().flatMap((file) => testsIn(unit, file))) {
    const result = await resultOf(unit, test);
    counts[result] = (counts[result] ?? 0) + 1;
  }
  console.log(Object.entries(counts).map(([result, count]) => `${count} ${result}`).join(", "));
  const { passed, waived, ...others } = counts;
  return Boolean(passed || waived) && Object.keys(others).length === 0;
}

const failed = [];
for (const id of manifest.tested.node) if (!(await passes(unitNamed(id)))) failed.push(id);
console.log(failed.length ? `Failed: ${failed.join(", ")}` : "All Node units passed.");
process.exitCode = failed.length ? 1 : 0;
