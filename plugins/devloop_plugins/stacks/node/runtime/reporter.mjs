// A reporter for `node --test`: a line of JSON for each thing that happens.

import { inspect } from "node:util";

const COMPARISON = /^(strictEqual|deepStrictEqual|equal|deepEqual|match)$/;
const MAX_VALUE = 1000;

export default async function* report(events) {
  for await (const { type, data } of events) {
    if (["test:stdout", "test:stderr"].includes(type)) yield line({ output: data.message });
    if (type === "test:diagnostic" && /^(Error|Warning)/.test(data.message)) yield line({ output: `${data.message}\n` });
    if (type === "test:pass" || type === "test:fail") {
      const result = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
      yield line({ name: data.name, nesting: data.nesting, result, error: described(data.details.error) });
    }
  }
}

const line = (event) => `${JSON.stringify(event)}\n`;

function described(failure) {
  if (!failure) return undefined;
  const { name, code, message, stack, operator, expected, actual, cause } = failure.cause ?? failure;
  return {
    name,
    code,
    message: [message ?? inspect(failure.cause), cause?.message].filter(Boolean).join(": "),
    frames: String(stack).match(/^ +at (?!.*\bnode:).*/gm) ?? [],
    compared: COMPARISON.test(operator) ? { expected: plain(expected), got: plain(actual) } : {},
  };
}

/** The value as short JSON, or else as text. */
function plain(value) {
  const shown = inspect(value, { depth: 10 });
  try {
    const copy = JSON.parse(JSON.stringify(value));
    if (shown.length <= MAX_VALUE && inspect(copy, { depth: 10 }) === shown) return copy;
  } catch {
    // It has no form in JSON.
  }
  return shown.slice(0, MAX_VALUE);
}
