// Draws code and Markdown as the server has prepared them. Neither changes, so each is drawn only once.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { empty, typed } from "./parts.js";

const UNSHOWN = {
  binary: "This file is not text. The download has it.",
  too_large: "This file is larger than 1 MiB. The download has it.",
};
const LINES = { same: "div", added: "ins", removed: "del" };

/** Shows rendered Markdown, or the text as it was typed if there is none. */
export function markdown(html, text) {
  return html ? h("div.markdown", { key: html, dir: "auto", html }) : typed(text);
}

export function fileText(file) {
  const line = (pieces, index) => h("div.code-line", gutter(index + 1), code(pieces));
  return listing(file, () => (file.lines.length ? file.lines.map(line) : empty("This file is empty.")));
}

export function fileDiff(diff) {
  const line = ({ op, old, new: now, pieces }) => h(`${LINES[op]}.code-line`, gutter(old), gutter(now), code(pieces));
  const hunk = ({ heading, lines }, index) => [(index > 0 || heading) && h("div.gap", heading || "⋯"), lines.map(line)];
  return listing(diff, () => (diff.hunks.length ? diff.hunks.map(hunk) : empty("No line has changed.")));
}

export function leftOut(count, noun) {
  return count > 0 && h("p.footnote.faint", `Not shown: ${counted(count, `more ${noun}`)}. The download has all.`);
}

function listing(file, draw) {
  if (file.kind in UNSHOWN) return empty(UNSHOWN[file.kind]);
  return [h("div.code", { still: file }, draw), leftOut(file.left_out, "line")];
}

// The number is an attribute, so that copying the code leaves it behind.
const gutter = (number) => h("span.gutter", { "data-number": number });
const code = (pieces) =>
  h(
    "code",
    pieces.map(([style, text]) => (style ? h(`span.is-${style}`, text) : text)),
  );
