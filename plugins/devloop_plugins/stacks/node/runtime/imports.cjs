// Loaded by every Node process. `import` ignores NODE_PATH, so this makes it find units there, and the pinned packages.

const { existsSync } = require("node:fs");
const modules = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

function resolve(specifier, context, next) {
  if (specifier === "#fixtures" && process.env.TEST_FIXTURES) return next(process.env.TEST_FIXTURES, context);
  const isBare = /^[@\w][^:]*$/.test(specifier) && !modules.isBuiltin(specifier);
  const isOurs = [...context.conditions].includes("import") && !context.parentURL?.includes("/node_modules/");
  if (!isBare || !isOurs) return next(specifier, context);

  const folders = /^\w+_(be|fe|mw|db)$/.test(specifier) ? (process.env.NODE_PATH ?? "").split(path.delimiter) : [];
  const unit = folders.map((folder) => path.resolve(folder, `${specifier}.mjs`)).find(existsSync);
  if (unit) return next(pathToFileURL(unit).href, context);
  return next(specifier, { ...context, parentURL: pathToFileURL(`${process.env.NODE_PACKAGES}/`).href });
}
exports.resolve = resolve;

// Before Node 22.15, hooks run in a thread of their own, which loads this file too.
if (modules.registerHooks) modules.registerHooks({ resolve });
else if (isMainThread) modules.register(pathToFileURL(__filename));
