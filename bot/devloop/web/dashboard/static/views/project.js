// Draws a project's page: how it stands and what it needs on top, then one tab beside the conversation.

import { h } from "../lib/dom.js";
import { hasEnded, isAtWork, isWithdrawn, needsPerson, standing } from "../lib/words.js";
import { bugsTab } from "./bugs.js";
import { commandButton, commandOutcome, confirmation, deleteButton, noteDialog } from "./commands.js";
import { conversation } from "./conversation.js";
import { decision } from "./decision.js";
import { documentsTab } from "./documents.js";
import { overviewTab } from "./overview.js";
import { badge, loaded, outward, when } from "./parts.js";
import { progress } from "./progress.js";
import { integrationTab } from "./runs.js";
import { spendTab } from "./spend.js";
import { timelineTab } from "./timeline.js";
import { transcriptsTab } from "./transcripts.js";
import { unitsTab } from "./units.js";
import { versionsTab } from "./versions.js";

const TABS = [
  { path: "overview", title: "Overview", view: overviewTab },
  { path: "versions", title: "Versions", view: versionsTab },
  { path: "units", title: "Units", view: unitsTab, count: (detail) => detail.units.length },
  { path: "integration", title: "Integration", view: integrationTab },
  { path: "bugs", title: "Bugs", view: bugsTab, count: (detail) => detail.unresolved_bugs },
  { path: "documents", title: "Documents", view: documentsTab },
  { path: "timeline", title: "Timeline", view: timelineTab },
  { path: "calls", title: "Calls", view: transcriptsTab },
  { path: "spend", title: "Spend", view: spendTab },
];

export function projectPage(project, [path, ...place]) {
  const detail = project.detail.value;
  if (!detail) {
    const content = h(
      "div.narrow.welcome",
      { key: "absent" },
      project.detail.error && h("h1", project.id),
      loaded(project.detail),
      h("a", { href: "#/" }, "All projects"),
    );
    return { title: project.id, content };
  }
  const tab = TABS.find((each) => each.path === path) ?? TABS[0];
  if (tab !== TABS[0]) project.held.clear();
  return {
    title: `${needsPerson(detail) ? "Needs you" : standing(detail)[0]} · ${detail.name}`,
    content: h(
      "div.page",
      { key: project.id },
      heading(project, detail),
      staleness(project.detail.error),
      progress(project, detail),
      h(
        "div.columns",
        h(
          "div.stack",
          tabs(project, detail, tab),
          (detail.stop || tab === TABS[0]) && decision(project, detail),
          h(
            "div.stack.tab",
            { key: [tab.path, ...place].join("/"), tabindex: -1, "data-arrival": true },
            tab.view(project, detail, place),
          ),
        ),
        conversation(project, detail),
      ),
      commandOutcome(project),
      confirmation(project),
      noteDialog(project),
    ),
  };
}

function heading(project, detail) {
  return h(
    "div.heading",
    h(
      "div.titles",
      h(
        "div.title",
        h("h1", { dir: "auto" }, detail.name),
        badge(standing(detail), { role: "status", "aria-label": "State" }),
      ),
      h(
        "p.meta",
        h("a", { href: "#/" }, "All projects"),
        h("code", detail.id),
        h("span", `Started by ${detail.owner}, `, when(detail.created_at)),
        detail.origin.kind === "github" && issue(detail),
      ),
    ),
    h(
      "div.actions",
      !hasEnded(detail) && h("button.when-stacked", { onclick: () => project.draft.focus() }, "Comment"),
      isAtWork(detail) && commandButton(project, "/pause", "Pause"),
      isWithdrawn(detail) && commandButton(project, "/start", "Build it after all"),
      !hasEnded(detail) && !isWithdrawn(detail) && commandButton(project, "/abandon", "Abandon…", "quiet"),
      (hasEnded(detail) || isWithdrawn(detail) || detail.blocked_reason === "paused") && deleteButton(project),
    ),
  );
}

/** Says why the page is out of date. An outage and a lost sign-in are told by the frame. */
function staleness(error) {
  const isNews = error && error.status !== 0 && error.status !== 401;
  return isNews && h("p.problem.heading", { role: "alert" }, `This page is out of date. ${error.message}`);
}

function issue({ origin: { details }, issue_url }) {
  const name = `Issue #${details.issue_number}`;
  return h("span", /^https?:/.test(issue_url) ? outward(issue_url, name) : name);
}

function tabs(project, detail, current) {
  const link = (tab) => {
    const count = tab.count?.(detail);
    return h(
      "a",
      { href: project.href(tab.path), "aria-current": tab === current ? "page" : null },
      tab.title,
      count > 0 && h("span.count", count),
    );
  };
  return h("nav.tabs", { "aria-label": "Project" }, TABS.map(link));
}
