// Stand-ins that put up with any use, so that only an assertion can tell them from the real thing.

/** `spoilFrom` is the first reply to spoil, and `depth` how many calls and look-ups lead to `undefined`. */
export const trial = JSON.parse(process.env.TRIAL ?? "null");

// No one wrong value fails both `assert.ok(found)` and `assert.ok(!found)`, so a test meets several. With 0, none ends.
export const DEPTHS = [0, 1, 2, 3, 4];

export function hollow(level = 0) {
  if (trial.depth && level >= trial.depth) return undefined;
  const another = () => hollow(level + 1);
  const known = new Map([
    ["then", undefined], // so that it can be awaited
    [Symbol.toPrimitive, () => "<hollow>"],
    [Symbol.iterator, () => [another(), another()].values()],
  ]);
  return new Proxy(function () {}.bind(), {
    apply: another,
    construct: () => another() ?? {},
    has: () => !trial.depth,
    set: () => true,
    get(_, key) {
      if (!known.has(key) && typeof key === "string") known.set(key, another());
      return known.get(key);
    },
  });
}
