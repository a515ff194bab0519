// Runs the unit under test, and makes the fixtures through which tests reach it.

import { once } from "node:events";
import { text } from "node:stream/consumers";

import { Api, Cli } from "./client.mjs";
import { Page } from "./page.mjs";
import { Services, statusOf } from "./services.mjs";
import { isServed } from "./units.mjs";

export class Stage {
  #services = new Services();

  constructor(unit) {
    this.unit = unit;
  }

  async start(settings) {
    process.once("SIGTERM", () => process.exit(1)); // so that a test that is out of time takes its services along
    await this.#services.startDependencies(this.unit, settings);
    return this.#services.start(this.unit, settings);
  }

  stop() {
    return this.#services.stop();
  }

  async run(args, stdin, settings) {
    const services = new Services();
    await services.startDependencies(this.unit, settings);
    const child = services.run(this.unit, args, settings, { cwd: process.env.DATA_DIR });
    child.stdin.on("error", () => {}).end(stdin); // it need not read its input
    const [stdout, stderr, ending] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    await services.stop();
    return { status: statusOf(...ending), stdout, stderr };
  }
}

export function fixturesOn(stage) {
  const { unit } = stage;
  const api = isServed(unit) ? new Api(stage) : absent("This unit has no routes, so there is no `api`.");
  return {
    api,
    cli: unit.kind === "command" ? new Cli(stage) : absent("This unit is not a command, so there is no `cli`."),
    page: unit.id.endsWith("-fe") ? new Page(api) : absent("This is not an -fe unit, so there is no `page`."),
    dataDir: process.env.DATA_DIR,
  };
}

function absent(why) {
  return new Proxy({}, {
    get() {
      throw new ReferenceError(why);
    },
  });
}
