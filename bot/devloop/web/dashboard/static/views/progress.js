// Shows how far this version is, and what the project has cost.

import { h } from "../lib/dom.js";
import { compact, cost, counted, isPriced } from "../lib/format.js";
import { isAtWork, isRetested, latestTag, standing } from "../lib/words.js";
import { budgetMeter, card, mark } from "./parts.js";

export function progress(project, detail) {
  const stages = stagesOf(detail, project.list("runs").value?.items[0]);
  const hasShipped = detail.status === "shipped" || detail.status === "shipped-final";
  const reached = hasShipped ? stages.length : stages.findIndex(({ isDue }) => isDue);
  const stage = ({ name, note, noteOnceReached }, index) => {
    const now = isAtWork(detail) ? ["Under way", "busy"] : ["Stopped here", standing(detail)[1]];
    const state = index < reached ? ["Done", "good"] : index === reached ? now : ["To come", "idle"];
    return h(
      "li",
      { class: state[1], "aria-current": index === reached ? "step" : null },
      h("span.stage", mark(state), name),
      h("span.note", note || (index <= reached && noteOnceReached)),
    );
  };
  return [
    h("section.card.progress", { "aria-label": "Progress" }, h("ol.stages", stages.map(stage)), spent(project, detail)),
    outages(detail),
  ];
}

/** Lists the stages in order. The project is at the first that is due. */
function stagesOf(detail, lastRun) {
  const { status, blocked_reason, prd_rev, sdd_rev, change, units, agents, phase, head_commit } = detail;
  // A run says nothing of another commit, or of the one that is being played now.
  const run = lastRun?.commit === head_commit && phase !== "integrate" && lastRun;
  const isUnfinished = (role) =>
    !isAtWork(detail) && agents.some((each) => each.agent === role && each.status !== "done");
  const passed = units.filter((unit) => unit.status === "passed" && !isRetested(unit, detail)).length;
  const needsPm = status === "prd_drafting" || blocked_reason === "question" || !prd_rev || isUnfinished("pm");
  const isDesigning = phase === "design" || phase === "scaffold";
  const needsUnits = isDesigning || blocked_reason === "approval" || !units.length || isUnfinished("architect");
  const specify = { name: "Specify", isDue: needsPm, note: prd_rev > 0 && `PRD revision ${prd_rev}` };
  const first = change
    ? [
        { name: "Prepare", isDue: !change.base, note: change.base && `On ${change.base.branch}` },
        { ...specify, isDue: needsPm || needsUnits },
      ]
    : [specify, { name: "Design", isDue: needsUnits, note: sdd_rev > 0 && `Revision ${sdd_rev}` }];
  const version = change ? change.shipped_commit?.slice(0, 7) : latestTag(detail);
  return [
    ...first,
    {
      name: "Build",
      isDue: passed < units.length,
      note: units.length > 0 && `${passed} of ${counted(units.length, "unit")}`,
    },
    {
      name: "Integrate",
      isDue: true,
      noteOnceReached: run && `${run.passed} of ${counted(run.total, change ? "test" : "case")}`,
    },
    { name: "Ship", note: version && (status.startsWith("shipped") ? version : `Last: ${version}`) },
  ];
}

/** Says why the project is waiting for its repository or its models, each cause once. */
function outages({ agents, change }) {
  const ofAgents = agents.filter((agent) => agent.status === "running").map((agent) => agent.outage);
  const shown = (cause) => h("p.problem.typed", `DevLoop is waiting, and keeps trying. ${cause}`);
  const waits = [...new Set([change?.outage, ...ofAgents])].filter(Boolean).map(shown);
  const title = `Waiting for the ${change?.outage ? "repository" : "model"}`;
  return waits.length > 0 && card(title, null, h("div.stack.padded", { role: "alert" }, waits));
}

function spent(project, detail) {
  const { spent: usage, token_used, token_budget } = detail;
  return h(
    "a.spending",
    { href: project.href("spend") },
    h(
      "span.ends",
      isPriced(usage) ? h("strong", cost(usage)) : h("span.faint", "Cost unknown"),
      h("span.faint", `${compact(token_used)} of ${compact(token_budget)} tokens`),
    ),
    budgetMeter(detail),
  );
}
