// Shows what happened, newest first: the audit log, each agent's last call, or the raw events.

import { h } from "../lib/dom.js";
import { shortened } from "../lib/format.js";
import { roleName } from "../lib/words.js";
import { agentCall } from "./agents.js";
import { card, empty, loaded, more } from "./parts.js";

const SOURCES = { "pm-agent": "PM", system: "DevLoop", human: "Person" };
const TONES = [
  [/passed|tagged/, "good"],
  [/failed|blocked|error|bug_opened/, "bad"],
  [/message|created/, "busy"],
];
const VIEWS = { log: ["Log", auditLog], calls: ["Agents", calls], events: ["Events", events] };

export function timelineTab(project, detail, [place]) {
  const current = Object.hasOwn(VIEWS, place) ? place : "log";
  const link = ([path, [title]]) =>
    h("a", { href: project.href("timeline", path), "aria-current": path === current ? "page" : null }, title);
  return card(
    "Timeline",
    h("nav.switch", { "aria-label": "Timeline" }, Object.entries(VIEWS).map(link)),
    VIEWS[current][1](project, detail),
  );
}

function auditLog(project) {
  const timeline = project.list("timeline");
  // Nothing moves under someone who has scrolled down to read. It catches up when they are back at the top.
  const isBeingRead = document.querySelector(".timeline")?.getBoundingClientRect().top < 0 && timeline.last;
  return loaded(isBeingRead ? { value: timeline.last } : timeline, ({ items }) => {
    const keys = distinct(items.map((item) => JSON.stringify(item)));
    const day = (index) =>
      items[index] && new Date(1000 * items[index].ts).toLocaleDateString("en", { dateStyle: "full" });
    const entry = ({ ts, source, kind, summary }, index) => [
      day(index) !== day(index - 1) && h("li.day", { key: day(index) }, day(index)),
      h(
        "li",
        { key: keys[index], class: TONES.find(([kinds]) => kinds.test(kind))?.[1] },
        h("time.faint", new Date(1000 * ts).toLocaleTimeString("en-GB")),
        h("span.faint.source", SOURCES[source] ?? roleName(source)),
        h("span.typed", { dir: "auto" }, summary),
      ),
    ];
    return [h("ol.timeline", items.map(entry)), more(timeline)];
  });
}

/** Numbers entries that are alike, since they have no ids. It counts from the oldest, so a new one renames none. */
function distinct(names) {
  const seen = new Map();
  return names
    .toReversed()
    .map((name) => name + seen.set(name, (seen.get(name) ?? 0) + 1).get(name))
    .toReversed();
}

function calls(project, { agents }) {
  const latestFirst = agents.toSorted((a, b) => Date.parse(b.started_at) - Date.parse(a.started_at));
  return agents.length
    ? latestFirst.map((agent) => agentCall(project, agent, false))
    : empty("No agent has been called.");
}

function events(project) {
  const row = ({ arrival, id, name, data }) =>
    h(
      "li",
      { key: arrival },
      h("span.faint.id", id),
      h("strong", name),
      h("span.faint.data", shortened(JSON.stringify(data), 300)),
    );
  return project.events.length ? h("ol.events", project.events.toReversed().map(row)) : empty("No recent events.");
}
