// Child processes, which end when the one that started them does.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { createServer } from "node:net";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

import { command, unitNamed, variable } from "./units.mjs";

const START_LIMIT_S = 30;
const STOP_LIMIT_S = 5;

export class DidNotStart extends Error {
  name = "DidNotStart";
}

export class Services {
  urls = {}; // by variable, such as AUTH_BE_URL
  children = new Map();

  constructor() {
    process.on("exit", () => this.children.forEach((child) => child.kill("SIGKILL")));
  }

  run(unit, args, settings, options) {
    const { argv, env } = command(unit, { ...this.urls, ...settings });
    const child = spawn(argv[0], [...argv.slice(1), ...args], { env, ...options });
    this.children.set(unit.id, child);
    return child;
  }

  async startDependencies(unit, settings) {
    for (const id of unit.services) await this.start(unitNamed(id), settings);
  }

  /** Serves a unit on a free port. Gives its URL once it answers. */
  async start(unit, settings) {
    const port = await freePort();
    const child = this.run(unit, [], { ...settings, HOST: "127.0.0.1", PORT: port }, { stdio: ["ignore", 2, 2] });
    const url = `http://127.0.0.1:${port}`;
    if (!(await comesUp(url + unit.health, () => hasEnded(child)))) throw new DidNotStart(`${unit.id} did not start.`);
    return (this.urls[variable(unit.id, "URL")] = url);
  }

  async stop() {
    for (const child of [...this.children.values()].reverse()) await end(child);
    this.children.clear();
    this.urls = {};
  }
}

const hasEnded = (child) => child.exitCode !== null || child.signalCode !== null;

/** As a shell would give it. */
export const statusOf = (code, signal) => code ?? 128 + constants.signals[signal];

export async function end(child) {
  if (hasEnded(child)) return;
  const timer = setTimeout(() => child.kill("SIGKILL"), STOP_LIMIT_S * 1000);
  child.kill();
  await once(child, "exit");
  clearTimeout(timer);
}

export async function comesUp(url, isGone) {
  const deadline = Date.now() + START_LIMIT_S * 1000;
  while (!(await answers(url))) {
    if ((await isGone()) || Date.now() > deadline) return false;
    await sleep(20);
  }
  return true;
}

function answers(url) {
  return new Promise((resolve) => {
    const options = { agent: false, signal: AbortSignal.timeout(5000) };
    get(url, options, (reply) => resolve(reply.resume().statusCode !== 503)).on("error", () => resolve(false));
  });
}

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}
