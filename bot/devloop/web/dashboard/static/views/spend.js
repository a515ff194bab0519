// Shows tokens and cost by role and by unit, and the budgets.

import { h } from "../lib/dom.js";
import { cost, counted, dollars, duration, isPriced, sum, tokens, whole } from "../lib/format.js";
import { keptField } from "../lib/session.js";
import { hasEnded, roleName } from "../lib/words.js";
import { card, empty, meter, table } from "./parts.js";

// By the name that /budget takes.
const BUDGETS = {
  cost: ["Cost", costOfBudget, "30"],
  tokens: ["Tokens", (detail) => `${whole(detail.token_used)} of ${whole(detail.token_budget)} used`, "8M"],
  retries: ["Attempts", (detail) => `${detail.retry_budget} for each unit`, "8"],
  rounds: ["Design repairs", (detail) => `${detail.l2_rounds} of ${detail.l2_budget} used`, "5"],
  "agent time": ["Agent time", (detail) => `${duration(detail.agent_wallclock_ms)} for each call`, "20m"],
  "integrator time": [
    "Integration time",
    (detail) => `${duration(detail.integrator_wallclock_ms)} for each run`,
    "15m",
  ],
};

export function spendTab(project, detail) {
  const { spent, spent_by_role, usage } = detail;
  const roles = Object.entries(spent_by_role).map(([role, usage]) => [roleName(role), usage]);
  const byUnit = Object.groupBy(
    Object.entries(usage).filter(([key]) => key.includes("@")),
    ([key]) => key.split("@")[1],
  );
  const units = Object.entries(byUnit).map(([id, agents]) => [id, sum(agents.map(([, each]) => each))]);
  return [
    card(
      "By role",
      null,
      roles.length ? [usageTable("Role", roles, spent), caveats(spent)] : empty("Nothing has been spent."),
    ),
    card(
      "Budgets",
      null,
      Object.entries(BUDGETS).map((each) => budget(project, detail, each)),
    ),
    units.length > 0 &&
      card(
        "By unit",
        null,
        usageTable(
          "Unit",
          units.toSorted(([a], [b]) => a.localeCompare(b)),
        ),
      ),
  ];
}

function costOfBudget({ spent, cost_budget_usd }) {
  const budget = dollars(cost_budget_usd);
  return isPriced(spent) ? `${cost(spent)} of ${budget} spent` : `${budget}, but the model's price is not known`;
}

function usageTable(by, rows, total) {
  const most = Math.max(1, ...rows.map(([, usage]) => tokens(usage)));
  const row = (name, usage, bar) =>
    h(
      "tr",
      { key: name, class: !bar && "total" },
      h("th", { scope: "row" }, name),
      h("td", h("span.share", bar, h("span", whole(tokens(usage))))),
      h("td", cost(usage)),
      [usage.requests, usage.input_tokens, usage.cached_tokens, usage.output_tokens].map((number) =>
        h("td", whole(number)),
      ),
    );
  return table(
    `Spend by ${by.toLowerCase()}`,
    [by, "Tokens", "Cost", "Requests", "In", "Cached", "Out"],
    [rows.map(([name, usage]) => row(name, usage, meter(tokens(usage) / most))), total && row("In all", total)],
  );
}

function caveats({ unpriced_requests, estimated_requests }) {
  const notes = [
    "Costs are estimates from list prices. Cached tokens are part of those that went in.",
    unpriced_requests && `${counted(unpriced_requests, "request")} went to a model whose price is not known.`,
    estimated_requests &&
      `The tokens of ${counted(estimated_requests, "request")} were not reported, and are estimated.`,
  ];
  return h("p.faint.footnote", notes.filter(Boolean).join(" "));
}

function budget(project, detail, [name, [title, describe, example]]) {
  const onsubmit = (event) => {
    event.preventDefault();
    project.run({ name: "budget", arguments: `${name} ${event.target.elements.amount.value}` });
  };
  const field = {
    name: "amount",
    required: true,
    autocomplete: "off",
    placeholder: `such as ${example}`,
    "aria-label": `New budget: ${title}`,
    ...keptField(`${project.id} ${name}`),
  };
  const button = { "aria-label": `Set ${title}`, "aria-disabled": Boolean(project.command.isSending) };
  return h(
    "form.row.line.budget",
    { onsubmit },
    h("span.what", h("strong", title), h("span.faint", describe(detail))),
    !hasEnded(detail) && [h("input", field), h("button.small", button, "Set")],
  );
}
