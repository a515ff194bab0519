// `exports.mjs MODULE FILE` writes down the names that a module exports.

import { writeFileSync } from "node:fs";

const [module, file] = process.argv.splice(2);
writeFileSync(file, JSON.stringify(Object.keys(await import(module))));
process.exit();
