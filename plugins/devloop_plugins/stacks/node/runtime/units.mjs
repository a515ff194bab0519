// What `units.json` says about each unit.

import { readFileSync } from "node:fs";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const manifest = JSON.parse(readFileSync(path.join(ROOT, "runtime/units.json")));

export const unitNamed = (id) => ({ id, ...manifest.units[id] });
export const isServed = (unit) => ["service", "routes", "pages"].includes(unit.kind);
export const variable = (id, suffix) => `${id.toUpperCase().replaceAll("-", "_")}_${suffix}`;

export function environment(unit) {
  const inRelease = (folders) => folders.map((folder) => path.join(ROOT, folder)).join(path.delimiter);
  const folders = Object.entries(unit.folders).map(([name, paths]) => [name, inRelease(paths)]);
  return { ...unit.settings, ...process.env, ...Object.fromEntries(folders), RELEASE_DIR: ROOT };
}

/** The arguments and the environment that start a unit. */
export function command(unit, overrides) {
  const env = { ...environment(unit), ...overrides };
  const filled = (word) => word.replace(/\$(?:(\w+)|\{(\w+)\})/g, (all, bare, braced) => env[bare ?? braced] ?? all);
  return { argv: unit.start.map(filled), env };
}
