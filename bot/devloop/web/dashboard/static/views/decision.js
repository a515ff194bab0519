// Shows what the project waits for, or what it has delivered, with a button for each way on.

import { h } from "../lib/dom.js";
import { hasEnded, standing } from "../lib/words.js";
import { delivery } from "./change.js";
import { suggestionButtons } from "./commands.js";
import { facts, folded, icon, log } from "./parts.js";
import { markdown } from "./source.js";
import { versionLinks } from "./versions.js";

export function decision(project, detail) {
  const notice = detail.stop ?? outcome(project, detail);
  if (!notice) return null;
  const tone = standing(detail)[1];
  const suggestions = detail.status === "shipped" || detail.stop ? notice.suggestions : [];
  const html = project.list("notices").value?.items.find(({ id }) => id === notice.id)?.lines_html;
  return h(
    "section.card.decision",
    { key: `notice ${notice.id}`, class: tone, "aria-label": "Next step" },
    h("h2", { dir: "auto" }, icon(tone), notice.headline),
    notice.lines.length > 0 &&
      h(
        "ul.lines",
        { tabindex: 0 },
        notice.lines.map((line, index) => h("li", { dir: "auto" }, html?.[index] ? markdown(html[index]) : line)),
      ),
    detail.blocked_reason === "approval" && plan(project, detail),
    !detail.stop && notice.tag && facts(whereItIs(detail, notice.tag)),
    !detail.stop && detail.shipped_tag && versionLinks(project, detail.shipped_tag),
    // The log of this stop is what has to be put right, and how.
    notice.log && (detail.blocked_reason === "repository" ? log(notice.log) : folded("Details", log(notice.log))),
    suggestions.length > 0 && suggestionButtons(project, suggestions),
  );
}

function outcome(project, detail) {
  const kind = hasEnded(detail) ? "ended" : detail.status === "shipped" && "shipped";
  if (!kind) return null;
  const isCurrent = (notice) => notice.kind === kind && (kind === "ended" || notice.tag === detail.shipped_tag);
  return project.list("notices").value?.items.find(isCurrent);
}

function whereItIs({ change }, tag) {
  return change ? delivery(change) : [["Tag", h("code", tag)]];
}

function plan(project, { prd_rev, sdd_rev }) {
  const link = (kind, rev, text) => h("a", { href: project.href("documents", kind, rev) }, text);
  const design = sdd_rev > 0 && [" and ", link("sdd", sdd_rev, "the design")];
  return h("p", "Read ", link("prd", prd_rev, "the PRD"), design, " in full.");
}
