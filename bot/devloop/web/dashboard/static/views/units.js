// Shows all the units, or one with its promises, its agents and its runs.

import { h } from "../lib/dom.js";
import { json, sentence } from "../lib/format.js";
import { hasEnded, isAtWork, unitStanding } from "../lib/words.js";
import { agentCall } from "./agents.js";
import { commandButton } from "./commands.js";
import { tally } from "./graph.js";
import { badge, card, empty, facts, folded, loaded, log, more, typed, unitLinks } from "./parts.js";
import { unitRun } from "./runs.js";

export function unitsTab(project, detail, [id]) {
  return loaded(project.list("units"), ({ items }) => {
    if (!id)
      return card(
        "Units",
        tally(detail),
        items.length ? items.map((unit) => row(project, detail, unit)) : empty("There are no units yet."),
      );
    const unit = items.find((each) => each.id === id);
    return unit
      ? unitPage(project, detail, unit)
      : card(id, null, empty("There is no such unit. A later revision may have removed it."));
  });
}

function row(project, detail, unit) {
  const tests = unit.result?.summary;
  return h(
    "a.row.line",
    { key: unit.id, href: project.href("units", unit.id) },
    h("span.what", h("strong", unit.id), h("span.faint", { dir: "auto" }, unit.summary)),
    tests && h("span.faint.aside", `${tests.passed}/${tests.total} tests`),
    badge(unitStanding(unit, detail)),
  );
}

function unitPage(project, detail, unit) {
  const runs = project.list("units", unit.id, "runs");
  const agents = detail.agents.filter((agent) => agent.unit_id === unit.id);
  const rows = ({ items }) =>
    items.length
      ? [items.map((run, index) => unitRun(project, run, index === 0)), more(runs)]
      : empty("Its tests have not run yet.");
  return [
    card(unit.id, badge(unitStanding(unit, detail)), about(project, detail, unit)),
    card("Test runs", h("span.faint", `Up to ${unit.retry_budget} attempts`), loaded(runs, rows)),
    agents.length > 0 &&
      card(
        "Agents",
        null,
        agents.map((agent) => agentCall(project, agent, agent.status === "running")),
      ),
  ];
}

function about(project, detail, { id, status, summary, depends_on, contract, acceptance, suite }) {
  const dependants = detail.units.filter((other) => other.depends_on.includes(id)).map((other) => other.id);
  const resume = isAtWork(detail) ? "Resume this unit" : "Resume this unit and the project";
  const criterion = (each) => h("li", h("code", each.id), h("span", { dir: "auto" }, each.text));
  return h(
    "div.stack.padded",
    typed(summary),
    facts([
      [
        "Kind",
        contract &&
          `${sentence(contract.stack)} ${contract.runtime.kind}${id === detail.entry ? ", which ./run starts" : ""}`,
      ],
      ["Depends on", unitLinks(project, depends_on)],
      ["Needed by", unitLinks(project, dependants)],
      ["Must", h("ul.criteria", acceptance.map(criterion))],
      ["Never seen to fail", suite?.unproven.join(", ")],
    ]),
    suite && folded("Tests", log(suite.tests.join("\n"))),
    contract && folded("Contract", log(json(contract))),
    status === "blocked" &&
      !hasEnded(detail) &&
      h("div.actions", commandButton(project, `/resume ${id}`, resume, "primary")),
  );
}
