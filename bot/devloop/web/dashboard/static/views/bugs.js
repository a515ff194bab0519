import { h } from "../lib/dom.js";
import { BUG, CAUSES, hasEnded } from "../lib/words.js";
import { commandButton } from "./commands.js";
import { badge, card, empty, facts, loaded, log, unitLinks, when } from "./parts.js";
import { failure } from "./runs.js";

const FOUND_BY = {
  unit_test: "A unit test",
  integration_test: "An integration run",
  review: "A reviewer",
  triage: "Triage",
  human: "A person",
};

export function bugsTab(project, detail) {
  const report =
    detail.units.length > 0 && !hasEnded(detail) && commandButton(project, "/bug TEXT", "Report a bug…", "small");
  const rows = ({ items }) =>
    items.length ? items.map((bug) => row(project, detail, bug)) : empty("No bugs have been found.");
  return card("Bugs", report, loaded(project.list("bugs"), rows));
}

function row(project, detail, bug) {
  const move = ({ ts, to, by, note }) =>
    h("li.meta", h("span", `${BUG[to][0]}, by ${by}`), when(ts), note && h("span", note));
  const mayWaive = ["open", "fixing"].includes(bug.status) && !hasEnded(detail);
  return h(
    "details.row",
    { key: bug.id },
    h(
      "summary",
      h(
        "span.what",
        h("strong", { dir: "auto" }, bug.title),
        h("span.meta", h("span", bug.id), when(bug.discovered_at)),
      ),
      badge(BUG[bug.status]),
    ),
    h(
      "div.stack",
      evidence(project, bug),
      facts([
        ["Found by", FOUND_BY[bug.source]],
        ["Test", bug.test_name],
        ["Cause", CAUSES[bug.category]],
        ["Severity", bug.severity],
        ["Units", unitLinks(project, bug.affected_units)],
        ["Duplicate of", bug.duplicate_of],
        ["History", bug.status_history.length > 0 && h("ol", bug.status_history.map(move))],
      ]),
      mayWaive && h("div.actions", commandButton(project, `/wontfix ${bug.id} NOTE`, "Won't fix…")),
    ),
  );
}

/** Shows a bug's evidence. A test's bug holds the failure as JSON, unless that was too long and was cut. */
function evidence(project, { source, detail }) {
  try {
    return ["human", "review"].includes(source) ? log(detail) : failure(project, JSON.parse(detail));
  } catch {
    return log(detail);
  }
}
