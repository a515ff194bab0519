// Starts the entry (or `LAUNCH_UNIT`), after the services that it depends on.

import { once } from "node:events";
import { mkdirSync } from "node:fs";
import path from "node:path";

import { DidNotStart, Services, statusOf } from "./services.mjs";
import { ROOT, isServed, manifest, unitNamed } from "./units.mjs";

function prepare(unit, caller) {
  const { env } = process;
  env.DATA_DIR = path.resolve(caller, env.DATA_DIR || path.join(ROOT, "data"));
  env.HOST ||= unit.settings.HOST || "127.0.0.1";
  env.PORT ||= unit.port;
  mkdirSync(env.DATA_DIR, { recursive: true });
  if (!isServed(unit)) return process.chdir(caller); // its arguments may name files
  if (!/^\d+$/.test(env.PORT) || env.PORT > 65535) {
    throw new DidNotStart(`PORT must be a number up to 65535, not '${env.PORT}'.`);
  }
  console.error(`Starting ${unit.id} on http://${env.HOST}:${env.PORT}`);
}

/** Runs a unit until it ends, or a service that it needs does. Gives the exit status, and what to say. */
async function supervise(unit, services) {
  await services.startDependencies(unit, {});
  services.run(unit, process.argv.slice(2), {}, { stdio: "inherit" });
  const endings = [...services.children].map(async ([id, child]) => {
    const status = statusOf(...(await once(child, "exit")));
    return id === unit.id ? [status] : [1, `${id} has ended, and ${unit.id} needs it.`];
  });
  return Promise.race(endings);
}

const { LAUNCH_UNIT, CALLER_DIR } = process.env;
delete process.env.LAUNCH_UNIT;
delete process.env.CALLER_DIR;

const unit = unitNamed(LAUNCH_UNIT || manifest.entry);
const services = new Services();
const signals = ["SIGINT", "SIGTERM", "SIGHUP"].map(
  (signal) => new Promise((resolve) => process.on(signal, () => resolve([statusOf(null, signal)]))),
);
try {
  prepare(unit, CALLER_DIR ?? ROOT);
  const [status, message] = await Promise.race([...signals, supervise(unit, services)]);
  if (message) console.error(message);
  process.exitCode = status;
} catch (error) {
  console.error(error instanceof DidNotStart ? error.message : error);
  process.exitCode = 1;
}
await services.stop();
process.exit();
