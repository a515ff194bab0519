// Shows the PRD and the design: every revision to read, and what changed between any two.

import { withChangesMarked } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import { DOCUMENTS } from "../lib/words.js";
import { card, empty, loaded, outward, when } from "./parts.js";

const LINES = { same: "span", added: "ins", removed: "del" };

/** Draws the documents' tab. Its address ends in nothing, `{kind}/{rev}`, or `{kind}/{rev}/since/{base}`. */
export function documentsTab(project, detail, [kind, rev, , base]) {
  return loaded(project.list("documents"), ({ items }) => {
    const ofKind = (wanted) => items.filter((each) => each.kind === wanted).toSorted((a, b) => b.rev - a.rev);
    const kinds = detail.change ? ["prd"] : Object.keys(DOCUMENTS);
    if (!kind) return kinds.map((each) => revisions(project, each, ofKind(each)));
    const shown = ofKind(kind).find((each) => each.rev === Number(rev));
    if (!shown) return card("Document", null, empty("There is no such revision."));
    return base ? changes(project, shown, Number(base), ofKind(kind)) : reader(project, shown);
  });
}

function revisions(project, kind, documents) {
  const changelog = project.list("changelog").value?.items ?? [];
  const row = ({ rev, current }) => {
    const entry = changelog.find((each) => each.kind === `${kind}_rev` && each.rev === rev);
    const name = `${DOCUMENTS[kind]} revision ${rev}`;
    return h(
      "div.row.line.revision",
      { key: rev },
      h(
        "span.what",
        h("span.meta", h("strong", `Revision ${rev}`), current && h("span", "current"), entry && when(entry.ts)),
        entry && [h("span.typed", { dir: "auto" }, entry.summary), rev > 1 && touched(entry.diff)],
      ),
      h(
        "span.actions",
        rev > 1 &&
          h(
            "a.button.small",
            { href: project.href("documents", kind, rev, "since", rev - 1), "aria-label": `Changes in ${name}` },
            "Changes",
          ),
        h("a.button.small", { href: project.href("documents", kind, rev), "aria-label": `Read ${name}` }, "Read"),
      ),
    );
  };
  return card(DOCUMENTS[kind], null, documents.length ? documents.map(row) : empty("It has not been written yet."));
}

function touched(diff) {
  const part = (change) =>
    diff[`units_${change}`].length > 0 && h("span", `Units ${change}: ${diff[`units_${change}`].join(", ")}`);
  return h("span.meta", ["added", "changed", "removed"].map(part));
}

function title({ kind, rev }) {
  return `${DOCUMENTS[kind]}, revision ${rev}`;
}

function reader(project, document) {
  const { kind, rev, url, current } = document;
  const links = h(
    "p.meta",
    !current && h("a", { href: project.href("documents") }, "There is a newer revision"),
    rev > 1 && h("a", { href: project.href("documents", kind, rev, "since", rev - 1) }, "Changes"),
    h("span", outward(url, "Open in a tab")),
  );
  const onload = ({ target }) => passOnTheme(target);
  return card(title(document), links, h("iframe", { src: url, title: title(document), onload, drawn: passOnTheme }));
}

function passOnTheme(frame) {
  const root = frame.contentDocument?.documentElement;
  if (root) root.style.colorScheme = getComputedStyle(frame).colorScheme;
}

function changes(project, document, base, all) {
  const { kind, rev } = document;
  const onchange = (event) => (location.hash = project.href("documents", kind, rev, "since", event.target.value));
  const options = all
    .filter((each) => each.rev !== rev)
    .map((each) =>
      h("option", { key: each.rev, value: each.rev, selected: each.rev === base }, `revision ${each.rev}`),
    );
  const line = ({ op, parts: [before, changed, after] }) => h(LINES[op], before, changed && h("mark", changed), after);
  const hunk = ({ heading, lines }) =>
    h("div.hunk", heading && h("h3", { dir: "auto" }, heading), h("div.diff", withChangesMarked(lines).map(line)));
  return card(
    title(document),
    h(
      "div.actions",
      h("label.choice", "Changes since", h("select", { onchange }, options)),
      h("a.button.small", { href: project.href("documents", kind, rev) }, "Read"),
    ),
    loaded(project.fixed(["diff"], { kind, base, rev }), ({ hunks }) =>
      hunks.length ? hunks.map(hunk) : empty("The text is the same."),
    ),
  );
}
