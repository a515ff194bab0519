// Lists every project, those that need a person first.

import { h } from "../lib/dom.js";
import { compact, cost, counted, isPriced, sum, tokens } from "../lib/format.js";
import { redraw } from "../lib/screen.js";
import { hasEnded, isAtWork, isWithdrawn, latestTag, needsPerson, standing } from "../lib/words.js";
import { newProjectPage } from "./new-project.js";
import { badge, budgetMeter, empty, loaded, when } from "./parts.js";

const GROUPS = {
  "Needs you": needsPerson,
  "At work": isAtWork,
  "On hold": (project) => project.status === "blocked" && !needsPerson(project),
  Shipped: (project) => project.status === "shipped",
  "Nothing to build": isWithdrawn,
  Ended: hasEnded,
};
const MOST_ROWS = 200;

export function projectsPage(projects) {
  if (projects.list.value?.length === 0) return newProjectPage(projects);
  const waiting = projects.list.value?.filter(needsPerson).length;
  const content = loaded(projects.list, (items) => listing(projects, items));
  return {
    title: waiting ? `(${waiting}) Projects` : "Projects",
    content: h("div.narrow", { key: "projects" }, content),
  };
}

function listing(projects, items) {
  const words = projects.filter.trim().toLowerCase();
  const matching = items.filter(({ id, name, owner }) => [id, name, owner].join(" ").toLowerCase().includes(words));
  const oninput = (event) => {
    projects.filter = event.target.value;
    redraw();
  };
  const drawn = (field, isNew) => isNew && (field.value = projects.filter);
  return [
    h(
      "div.heading",
      h("h1", "Projects"),
      h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter projects", oninput, drawn }),
    ),
    totals(items),
    // One parent for all the rows: a row that changes its group is then the same element, and keeps the focus.
    h(
      "div.projects",
      Object.entries(GROUPS).map(([title, belongs]) => group(title, matching.filter(belongs))),
    ),
    matching.length === 0 && empty("No project matches."),
  ];
}

function totals(items) {
  const spent = sum(items.flatMap((project) => project.spent ?? []));
  const figure = (name, value, tone) => h("div.card", { class: tone }, h("dt", name), h("dd", value));
  const waiting = items.filter(needsPerson).length;
  return h(
    "dl.figures",
    figure("Need you", waiting, waiting > 0 && "ask"),
    figure("At work", items.filter(isAtWork).length),
    figure("Tokens in all", compact(tokens(spent))),
    figure("Cost in all", cost(spent)),
  );
}

function group(title, members) {
  const unlisted = members.length - MOST_ROWS;
  return (
    members.length > 0 && [
      h("h2", { key: title }, title, h("span.count", members.length)),
      members
        .slice(0, MOST_ROWS)
        .map((project) => (project.status === "unreadable" ? unreadable(project) : row(project))),
      unlisted > 0 && empty(`${counted(unlisted, "older project")}: find one with the filter.`),
    ]
  );
}

function row(project) {
  const { id, name, owner, spent, token_used } = project;
  const tag = !project.repository && latestTag(project); // a change has no tag that holds its code
  return h(
    "a.project",
    { key: id, href: `#/p/${id}` },
    h(
      "span.name",
      h("strong", { dir: "auto" }, name),
      h("span.meta", h("span", owner), tag && h("span", tag), when(project.updated_at)),
    ),
    badge(standing(project)),
    h(
      "span.spent",
      h("span", isPriced(spent) && h("strong", cost(spent)), h("span.faint", `${compact(token_used)} tokens`)),
      budgetMeter(project),
    ),
  );
}

function unreadable(project) {
  return h(
    "div.project",
    { key: project.id },
    h("span.name", h("strong", project.id), h("span.faint", project.error)),
    badge(standing(project)),
  );
}
