// Each test gets a `node --test` of its own and a time limit, so that no state, exit or hang carries over to the next.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";

import { Services, end } from "./services.mjs";
import { ROOT, environment } from "./units.mjs";

const MAX_OUTPUT = 4000;
const services = new Services();

export const testsFolder = (unit) => path.join(ROOT, "units", unit.id, "tests");

/** A test starts a line, with its name as a plain string. */
export function testsIn(unit, file) {
  const source = readFileSync(path.join(testsFolder(unit), file), "utf8").replace(/^[ \t]*\/\*.*?\*\//gms, "");
  const names = [...source.matchAll(/^(?:await )?test\(\s*(["'`])(.*?)\1/gm)].map((match) => match[2]);
  return names.map((name) => ({ id: `${file}::${name}`, file, name }));
}

/** Gives `result` (passed, failed, error or skipped), `output`, `isLate` and, unless it passed, `error`. */
export async function runTest(unit, test, limitS, settings) {
  try {
    // A library runs in the test's process, so that needs the URLs.
    if (unit.kind === "library") await services.startDependencies(unit, settings);
    const env = { ...environment(unit), ...services.urls, TEST_UNIT: unit.id, ...settings };
    const run = await watch(test, limitS, { env, cwd: testsFolder(unit) });
    return { output: run.output, isLate: run.isLate, ...outcome(run, test, limitS) };
  } catch (error) {
    return { output: "", result: "error", error: { message: error.message } };
  } finally {
    await services.stop();
  }
}

/** What to show of a test that did not pass. */
export function account({ output, error }) {
  const words = [error.name, error.message.trim()].filter(Boolean).join(": ");
  return [output.trim(), ...(error.frames ?? []).toReversed(), words.slice(0, 2000)].filter(Boolean).join("\n");
}

async function watch(test, limitS, options) {
  const only = `--test-name-pattern=^${test.name.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}$`;
  const reporter = `--test-reporter=${new URL("reporter.mjs", import.meta.url)}`;
  const args = ["--test", "--test-force-exit", reporter, only, `./${test.file}`];
  const child = spawn(process.execPath, args, { ...options, stdio: ["ignore", "pipe", "inherit"] });
  const run = { events: [], output: "", isLate: false };
  const timer = setTimeout(() => ((run.isLate = true), end(child)), limitS * 1000);
  try {
    for await (const line of createInterface(child.stdout)) {
      const event = JSON.parse(line);
      if (event.result) run.events.push(event);
      else run.output = (run.output + event.output).slice(-MAX_OUTPUT);
    }
    return run;
  } finally {
    clearTimeout(timer);
    await end(child);
  }
}

/** `node --test` calls a file that exits with 0 a pass, so only an event with the test's own name counts. */
function outcome({ events, isLate }, test, limitS) {
  const bad = (result, message) => ({ result, error: { message } });
  const own = events.find((event) => event.nesting === 0 && event.name === test.name);
  const failure = events.find((event) => event.result === "failed");
  if (isLate) return bad("failed", `Still running after ${limitS} s.`);
  if (!own) return bad("error", "The process ended before this test did.");
  if (own.result === "skipped" || events.some((event) => event.nesting > 0 && event.result === "skipped")) {
    return bad("skipped", "");
  }
  if (failure) return { result: failure.error.name === "DidNotStart" ? "error" : "failed", error: failure.error };
  return { result: "passed" };
}
