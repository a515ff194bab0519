// Points out the words that changed in a line of a diff, since a whole paragraph is one line.

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

/** Gives each line `parts`: its text before, in and after the change. Lines that replace as many are paired. */
export function withChangesMarked(lines) {
  const marked = lines.map(({ op, text }) => ({ op, parts: [text] }));
  const ops = lines.map(({ op }) => op[0]).join("");
  for (const { index, 1: removed, 2: added } of ops.matchAll(/(r+)(a+)/g)) {
    if (removed.length !== added.length) continue;
    for (let old = index, now = index + removed.length; old < index + removed.length; old++, now++) {
      [marked[old].parts, marked[now].parts] = aroundChange(lines[old].text, lines[now].text);
    }
  }
  return marked;
}

function aroundChange(...texts) {
  const [old, now] = texts.map((text) => Array.from(WORDS.segment(text), ({ segment }) => segment));
  const most = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === now[start]) start++;
  while (start + end < most && old.at(-1 - end) === now.at(-1 - end)) end++;
  const cut = (words) => [
    words.slice(0, start),
    words.slice(start, words.length - end),
    words.slice(words.length - end),
  ];
  return [old, now].map((words) => cut(words).map((part) => part.join("")));
}
