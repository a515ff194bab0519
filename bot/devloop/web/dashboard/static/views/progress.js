// Shows how far this version is, and what the project has cost.

import { h } from "../lib/dom.js";
import { compact, cost, counted, isPriced } from "../lib/format.js";
import { isAtWork, standing } from "../lib/words.js";
import { budgetMeter, card, mark } from "./parts.js";

const STAGES = ["Specify", "Design", "Build", "Integrate", "Ship"];

export function progress(project, detail) {
  const reached = stageReached(detail);
  const passed = detail.units.filter((unit) => unit.status === "passed").length;
  const run = project.list("runs").value?.items[0];
  const notes = [
    detail.prd_rev > 0 && `PRD revision ${detail.prd_rev}`,
    detail.sdd_rev > 0 && `Revision ${detail.sdd_rev}`,
    detail.units.length > 0 && `${passed} of ${counted(detail.units.length, "unit")}`,
    run && reached >= STAGES.indexOf("Integrate") && `${run.passed} of ${counted(run.total, "case")}`,
    detail.shipped_tag && (reached < STAGES.length ? `Last: ${detail.shipped_tag}` : detail.shipped_tag),
  ];
  const stage = (name, index) => {
    const now = isAtWork(detail) ? ["Under way", "busy"] : ["Stopped here", standing(detail)[1]];
    const state = index < reached ? ["Done", "good"] : index === reached ? now : ["To come", "idle"];
    return h(
      "li",
      { class: state[1], "aria-current": index === reached ? "step" : null },
      h("span.stage", mark(state), name),
      h("span.note", notes[index]),
    );
  };
  return [
    h("section.card.progress", { "aria-label": "Progress" }, h("ol.stages", STAGES.map(stage)), spent(project, detail)),
    outages(detail),
  ];
}

/** Says why agents are waiting for their models, each cause once. */
function outages({ agents }) {
  const causes = new Set(agents.filter((agent) => agent.status === "running").map((agent) => agent.outage));
  const shown = (cause) => h("p.problem.typed", `DevLoop is waiting, and keeps trying. ${cause}`);
  const waits = [...causes].filter(Boolean).map(shown);
  return waits.length > 0 && card("Waiting for the model", null, h("div", { role: "alert" }, waits));
}

/** Returns an index of STAGES, or its length once all are done. */
function stageReached({ status, blocked_reason, prd_rev, sdd_rev, units, agents }) {
  if (status === "shipped" || status === "shipped-final") return STAGES.length;
  const isUnfinished = (role) => agents.some((each) => each.agent === role && each.status !== "done");
  return [
    status === "prd_drafting" || blocked_reason === "question" || !prd_rev || isUnfinished("pm"),
    blocked_reason === "approval" || !sdd_rev || isUnfinished("architect"),
    units.some((unit) => unit.status !== "passed"),
    true,
  ].indexOf(true);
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
