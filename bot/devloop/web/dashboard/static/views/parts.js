// Draws the small pieces that every page uses.

import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z";
// Each tone has a shape of its own, so that colour is never the only sign.
const ICONS = {
  idle: CIRCLE,
  busy: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  check: "M8 1.75a6.25 6.25 0 0 1 6.25 6.25M8 14.25a6.25 6.25 0 0 1-6.25-6.25",
  ask: `${CIRCLE}M8 4.75v3.75M8 11.2v.05`,
  good: `${CIRCLE}M5.3 8.2l1.9 1.9l3.5-4`,
  bad: `${CIRCLE}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  down: "M8 2.5v8M4.5 7.5l3.5 3.5l3.5-3.5M3 13.5h10",
  file: "M3.5 1.75h6l3 3v9.5h-9zM9.5 1.75v3h3",
  folder: "M1.75 3h4.5l1.5 1.75h6.5v8.25h-12.5z",
  plus: "M8 3v10M3 8h10",
  theme: `${CIRCLE}M8 1.75v12.5M8 5l3-2.4M8 8.5l5.2-4M8 12l6.2-4.7`,
  out: "M6.5 3.5h-3v9h9v-3M9.5 2.5h4v4M13.5 2.5l-6 6",
};

export function icon(name) {
  return h(
    "svg.icon",
    { class: `icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: ICONS[name] }),
  );
}

export function badge([label, tone], props = {}) {
  return h("span.badge", { class: tone, ...props }, icon(tone), label);
}

/** Draws a badge whose words are only spoken. */
export function mark([label, tone]) {
  return h("span.mark", { class: tone }, icon(tone), h("span.unseen", `${label}: `));
}

export function card(title, aside, ...content) {
  return h("section.card", { key: title, "aria-label": title }, h("header", h("h2", title), aside), content);
}

export function empty(text) {
  return h("p.empty", text);
}

export function when(at) {
  const moment = new Date(at);
  return h("time", { datetime: moment.toISOString(), title: moment.toLocaleString() }, ago(moment));
}

/** Draws a bar that only pictures a number that stands beside it. */
export function meter(share, tone = "busy") {
  const filled = h("span", { class: share > 0 && "begun", style: { width: `${Math.min(100, 100 * share)}%` } });
  return h("span.meter", { class: tone }, filled);
}

/** Shows the budget that is nearer to its end. */
export function budgetMeter({ token_used, token_budget, spent, cost_budget_usd }) {
  const share = Math.max(token_used / token_budget, spent.cost_usd / cost_budget_usd);
  return meter(share, share < 0.8 ? "busy" : "ask");
}

/** Shows someone's words as they wrote them, with what stands in backticks set as code. */
export function typed(text) {
  const pieces = text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((piece, index) => (index % 2 ? h("code", piece) : piece));
  return h("p.typed", { dir: "auto" }, pieces);
}

/** Drops colour codes as pytest writes them in a report. Real ones are dropped from all text. */
export const uncoloured = (text) => text.replace(/#x1B\[[0-9;]*m/g, "");

/** Shows text in fixed width. It may scroll, so the keyboard must be able to reach it. */
export function log(text, props = {}) {
  return h("pre.log", { tabindex: 0, ...props }, uncoloured(text));
}

export function folded(title, ...content) {
  return h("details.fold", h("summary", title), content);
}

export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    shown.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}

export function table(label, columns, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return h("div.scrolls", { tabindex: 0, role: "group", "aria-label": label }, h("table", head, h("tbody", rows)));
}

export function outward(href, text) {
  return h("a.outward", { href, target: "_blank", rel: "noopener noreferrer" }, text, icon("out"));
}

export function unitLinks(project, ids) {
  return (
    ids.length > 0 &&
    h(
      "span.chips",
      ids.map((id) => h("a.chip", { key: id, href: project.href("units", id) }, id)),
    )
  );
}

/** Shows a resource once it has arrived. What was last fetched stays on show through an outage. */
export function loaded(resource, view) {
  if (resource.value) return view(resource.value);
  return resource.error
    ? h("p.empty.problem", { role: "alert" }, resource.error.message)
    : h("p.empty.loading", "Loading…");
}

export function more(list) {
  return list.last.cursor && h("button.more", { onclick: () => list.extend() }, "Show earlier");
}
