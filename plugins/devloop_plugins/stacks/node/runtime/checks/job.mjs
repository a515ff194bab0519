// Runs the unit in other sandboxes of the job. The files in this folder judge a unit, and are never shipped.

import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";

import { DidNotStart, comesUp } from "../services.mjs";

const { CONTROL_SOCKET, DATA_DIR, OUT_DIR } = process.env;

export const outFile = (name) => path.join(OUT_DIR, name);

export class SandboxedStage {
  #hasStarted = false;

  constructor(unit) {
    this.unit = unit;
  }

  async start(env) {
    const failure = outFile("did-not-start"); // in a file, since each test has a process of its own
    const isFirst = !this.#hasStarted && !readdirSync(DATA_DIR).length && !Object.keys(env).length;
    this.#hasStarted = true;
    if (isFirst && existsSync(failure)) throw new DidNotStart(readFileSync(failure, "utf8"));

    const name = this.unit.id;
    const { url, health } = await ask("start", { name, env });
    const hasExited = async () => (await ask("status", { name })) !== null;
    if (await comesUp(url + health, hasExited)) return url;
    const what = (await hasExited()) ? "exited before it answered" : `did not answer GET ${health} on PORT in time`;
    const problem = `${name} ${what}. It printed:\n${(await log()).slice(-1800)}`;
    if (isFirst) writeFileSync(failure, problem); // it would go the same way for every test
    throw new DidNotStart(problem);
  }

  stop() {
    return ask("stop");
  }

  async run(args, stdin, env) {
    const request = { args, stdin, env: { ...env, CALLER_DIR: DATA_DIR }, timeout_s: 600 }; // the test's limit is less
    const { exit_code: status, stdout, stderr } = await ask("run", request);
    return { status, stdout, stderr };
  }
}

/** Stops the services, and leaves `DATA_DIR` empty. */
export async function reset() {
  await ask("stop");
  for (const name of readdirSync(DATA_DIR)) rmSync(path.join(DATA_DIR, name), { recursive: true });
}

/** What the services have printed since they last started. */
export const log = async () => Object.values(await ask("logs")).join("\n");

async function ask(action, details) {
  const socket = connect(CONTROL_SOCKET);
  socket.write(`${JSON.stringify({ do: action, ...details })}\n`);
  for await (const line of createInterface(socket)) {
    const { ok, error } = JSON.parse(line);
    if (error) throw new Error(error);
    return ok;
  }
  throw new Error("The job has ended.");
}
