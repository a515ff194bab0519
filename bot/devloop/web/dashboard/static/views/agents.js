// Shows agents' calls: the step that each is at, its to-do list and what it says.

import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { CALL, TODO, agentKey, agentName, isAtWork, isPreparing, isRetested } from "../lib/words.js";
import { card, empty, log, mark } from "./parts.js";

const MOST_OPEN = 2;
// By phase.
const WITHOUT_AN_AGENT = {
  prepare: "DevLoop is taking in the repository's commits.",
  scaffold: "DevLoop is laying out the project, and installing it.",
  build: "DevLoop is preparing the units' work.",
  integrate: "DevLoop is testing the whole.",
  ship: "DevLoop is tagging the version.",
};

export function agentsAtWork(project, detail) {
  const isShown = (agent) => agent.status === "running" || project.held.has(agentKey(agent));
  const shown = detail.agents.filter(isShown).toSorted((a, b) => agentKey(a).localeCompare(agentKey(b)));
  if (!shown.length && !isAtWork(detail)) return null;
  const testing = detail.units
    .filter((unit) => unit.status === "testing" || isRetested(unit, detail))
    .map((unit) => unit.id);
  const meanwhile = isPreparing(detail)
    ? "DevLoop is fetching the repository, installing it and running its tests as they are."
    : testing.length
      ? `DevLoop is running the tests of ${testing.join(", ")}.`
      : (WITHOUT_AN_AGENT[detail.phase] ?? "DevLoop is between two steps.");
  const panels = shown.map((agent, index) => agentCall(project, agent, index < MOST_OPEN));
  return card(
    "At work",
    h("a", { href: project.href("timeline", "calls") }, "All agents"),
    shown.length ? panels : empty(meanwhile),
  );
}

export function agentCall(project, agent, open) {
  const key = agentKey(agent);
  const { status, current_step, total_steps, todolist, error } = agent;
  const isRunning = status === "running";
  const step =
    status !== "done" && total_steps > 1
      ? [", ", h("span.unbroken", `step ${current_step + 1} of ${total_steps}`)]
      : "";
  const items = todolist?.items ?? [];
  const doing = isRunning && agent.outage ? "Waiting for the model" : (items[current_step]?.description ?? agent.mode);
  const output = project.output.get(key);
  const hold = () => void (isRunning && project.held.add(key));
  const elapsed = (isRunning ? Date.now() : Date.parse(agent.updated_at)) - Date.parse(agent.started_at);
  return h(
    "details.row.agent",
    {
      key,
      open,
      "data-agent": key,
      drawn: (panel) => panel.contains(document.activeElement) && hold(),
      onpointerdown: hold,
      ontoggle: ({ target }) => target.querySelector(".log").scrollTo(0, Number.MAX_SAFE_INTEGER),
    },
    h(
      "summary",
      mark(CALL[status]),
      h("span.what", h("strong", agentName(agent), step), h("span.faint", { dir: "auto" }, doing)),
      h("span.faint.aside", duration(isRunning ? Math.max(1000, elapsed) : elapsed)),
    ),
    h(
      "div.call",
      items.length > 1 &&
        h(
          "ol.todos",
          items.map((item) => todo(item, isRunning)),
        ),
      log(output ?? (isRunning ? "Waiting for output…" : "No recent output."), {
        class: !output && "faint",
        follow: true,
        onwheel: hold,
      }),
    ),
    agent.call_id &&
      agent.agent !== "integrator" &&
      h("p", h("a", { href: project.href("calls", agent.call_id) }, "Transcript")),
    error && h("p.problem.typed", error.message),
  );
}

function todo({ id, status, description }, isRunning) {
  const state = status === "doing" && !isRunning ? TODO.todo : TODO[status];
  return h("li", { key: id, class: status }, mark(state), h("span", { dir: "auto" }, description));
}
