// What tests import as "#fixtures" in a job. In a trial, it counts their replies and spoils the last.

import { appendFileSync } from "node:fs";

import { Api, Cli } from "../client.mjs";
import { Page } from "../page.mjs";
import { fixturesOn } from "../stage.mjs";
import { unitNamed } from "../units.mjs";
import { hollow, trial } from "./hollow.mjs";
import { SandboxedStage, outFile } from "./job.mjs";

let replies = 0;

function watch(prototype, method, spoil) {
  const call = prototype[method];
  const seen = (real) => {
    appendFileSync(outFile("replies"), ".");
    return ++replies >= trial.spoilFrom ? spoil(real) : real;
  };
  prototype[method] = function (...args) {
    const real = call.apply(this, args);
    return real instanceof Promise ? real.then(seen) : seen(real);
  };
}

if (trial) {
  // Not a rare status: a test that accepts every common one must get no credit for refusing 599.
  watch(Api.prototype, "request", ({ status }) => ({
    ...{ status: status < 400 ? 404 : 200, ok: status >= 400 },
    ...{ headers: hollow(), json: hollow(), text: hollow(), bytes: hollow() },
  }));
  watch(Cli.prototype, "run", ({ status }) => ({ status: status ? 0 : 1, stdout: hollow(1), stderr: hollow(1) }));
  watch(Page.prototype, "read", () => hollow(1));
}

export const { api, cli, page, dataDir } = fixturesOn(new SandboxedStage(unitNamed(process.env.TEST_UNIT)));
