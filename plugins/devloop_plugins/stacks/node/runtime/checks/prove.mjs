// Finds the tests that can fail: those that notice when their last reply is spoiled, or the exports are hollow.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { testsFolder } from "../runner.mjs";
import { environment } from "../units.mjs";
import { DEPTHS } from "./hollow.mjs";
import { outFile } from "./job.mjs";

const UNMOVED = "it passed, or broke in a way that a test with no assertion would too";
const OBJECTED = "an assertion failed";
const TRIPPED = "it could not get as far as an assertion that it has";

export class Prover {
  #hollowPath;

  /** `run` runs a test on empty data, with more variables. */
  constructor(unit, limitS, run) {
    Object.assign(this, { unit, limitS, run });
  }

  async canFail(test) {
    const { replies } = this.unit.kind === "library" ? { replies: 0 } : await this.#try(test, {});
    const settings = replies ? {} : { NODE_PATH: (this.#hollowPath ??= this.#hollowOut()) };
    if (settings.NODE_PATH === "") return false; // it looks at nothing of the unit's
    const endings = new Set();
    for (const depth of DEPTHS) {
      const trial = await this.#try(test, { depth, spoilFrom: replies || undefined }, settings);
      endings.add(trial.replies >= replies ? this.#ending(trial) : UNMOVED);
      if (endings.has(OBJECTED)) return true;
    }
    return !endings.has(UNMOVED);
  }

  async #try(test, trial, settings) {
    writeFileSync(outFile("replies"), "");
    const outcome = await this.run(test, { ...settings, TRIAL: JSON.stringify(trial) });
    return { ...outcome, replies: readFileSync(outFile("replies")).length };
  }

  /** Gives an import path on which the unit's module has the same names, all hollow; or "" if it is not here. */
  #hollowOut() {
    const [env, module] = [environment(this.unit), this.unit.id.replaceAll("-", "_")];
    const folder = mkdtempSync(path.join(tmpdir(), "hollow-"));
    const [list, script] = [path.join(folder, "names"), new URL("exports.mjs", import.meta.url)];
    writeFileSync(list, "[]");
    spawnSync(process.execPath, [fileURLToPath(script), module, list], { env, timeout: this.limitS * 1000 });
    const names = JSON.parse(readFileSync(list));
    const lines = names.map(
      (name, index) => `const value${index} = hollow(); export { value${index} as ${JSON.stringify(name)} };`,
    );
    const head = `import { hollow } from "${new URL("hollow.mjs", import.meta.url)}";`;
    writeFileSync(path.join(folder, `${module}.mjs`), [head, ...lines].join("\n"));
    return names.length ? folder + path.delimiter + env.NODE_PATH : "";
  }

  #ending({ result, error }) {
    if (result !== "failed" || !error.frames) return UNMOVED;
    if (error.code === "ERR_ASSERTION") return OBJECTED;
    if (error.name === "ReferenceError" || /^fetch failed|^Cannot find/.test(error.message)) return UNMOVED;
    const places = error.frames.map((frame) => frame.match(/(file:.*):(\d+):\d+\)?$/)).filter(Boolean);
    const own = places.filter(([, url]) => url.startsWith(pathToFileURL(testsFolder(this.unit)).href));
    return own.some(([, url, line]) => assertsFrom(readFileSync(new URL(url), "utf8"), line)) ? TRIPPED : UNMOVED;
  }
}

/** Whether the top-level block around a line asserts anything there or further on, itself or through a helper. */
function assertsFrom(source, line) {
  const blocks = (text) => text.replace(/^\s*\/\/.*/gm, "").split(/^(?=\w)/m);
  const asserts = (text) => /\bassert(\.\w+)?\((?!\s*(true|\d+)\s*[,)])/.test(text); // not `assert.ok(true)`
  const helpers = blocks(source).filter(asserts).map((block) => block.match(/^(?:\w+ )+(\w+)\s*[=(]/)?.[1]);
  const [ahead] = blocks(source.split("\n").slice(line - 1).join("\n"));
  return asserts(ahead) || helpers.some((name) => name && name !== "test" && ahead.includes(`${name}(`));
}
