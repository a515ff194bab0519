// Shows the graph, who is at work, and the runs that matter now.

import { h } from "../lib/dom.js";
import { isAtWork } from "../lib/words.js";
import { agentsAtWork } from "./agents.js";
import { baseCard } from "./change.js";
import { commandButton } from "./commands.js";
import { graph, tally } from "./graph.js";
import { card } from "./parts.js";
import { integrationRun, unitRun } from "./runs.js";

const MOST_RED_UNITS = 3;

export function overviewTab(project, detail) {
  const run = project.list("runs").value?.items[0];
  return [
    detail.units.length > 0 && card("Units", tally(detail), graph(project, detail)),
    agentsAtWork(project, detail),
    redUnits(project, detail),
    run &&
      card(
        "Last integration run",
        h("a", { href: project.href("integration") }, "All runs"),
        integrationRun(project, run, true),
      ),
    detail.change?.base && baseCard(detail.change.base),
  ];
}

function redUnits(project, detail) {
  const red = detail.units.filter((unit) => unit.status !== "passed" && unit.failed_runs.length > 0);
  return red.slice(0, MOST_RED_UNITS).map(({ id, status }) => {
    const run = project.list("units", id, "runs").value?.items[0];
    // While other units go on, the project has no stop whose buttons would offer this.
    const resume =
      status === "blocked" &&
      isAtWork(detail) &&
      commandButton(project, `/resume ${id}`, "Resume this unit", "small primary");
    const actions = h("div.actions", h("a", { href: project.href("units", id) }, "All runs"), resume);
    return run && card(`Last test run of ${id}`, actions, unitRun(project, run, true));
  });
}
