// Shows each call to a role: every request as it was sent, and its reply.

import { h } from "../lib/dom.js";
import { cost, counted, duration, isPriced, shortened, tokens, whole } from "../lib/format.js";
import { redraw } from "../lib/screen.js";
import { CALL, agentName } from "../lib/words.js";
import { badge, card, empty, folded, loaded, log, mark, more, when } from "./parts.js";

const PARTS = {
  system: "System prompt",
  tool: "Tool",
  user: "Sent",
  assistant: "Said",
  thinking: "Thought",
  tool_call: "Called",
  tool_result: "Result",
};
const OPEN_CHARACTERS = 4000;

const caller = ({ role, unit_id }) => agentName({ agent: role, unit_id });
const state = ({ status }) => CALL[status] ?? ["Unfinished", "idle"];
const spent = (usage) => `${whole(tokens(usage))} tokens${isPriced(usage) ? `, ${cost(usage)}` : ""}`;

export function transcriptsTab(project, detail, [id]) {
  if (id) return loaded(project.transcript(id), (call) => transcript(project, call));
  const calls = project.list("calls");
  const row = (call) =>
    h(
      "a.row.line",
      { key: call.id, href: project.href("calls", call.id) },
      mark(state(call)),
      h(
        "span.what",
        h("strong", caller(call)),
        h("span.meta", h("span", call.mode), h("span", counted(call.requests, "request")), when(call.started_at)),
      ),
      h("span.faint.aside", spent(call.usage)),
    );
  const rows = ({ items }) => (items.length ? [items.map(row), more(calls)] : empty("No call has a transcript."));
  return card("Calls", null, loaded(calls, rows));
}

function transcript(project, call) {
  const numbers = (spans) => spans.flatMap(([first, end]) => Array.from({ length: end - first }, (_, n) => first + n));
  const shown = new Set();
  const exchange = ({ number, model, sent_at, replied_at, request, reply, usage, failure }) => {
    const sent = numbers(request);
    const [fresh, replied] = [sent.filter((each) => !shown.has(each)), numbers(reply)];
    for (const each of [...sent, ...replied]) shown.add(each);
    const key = `${call.id} ${number}`;
    const isWhole = project.wholeRequests.has(key);
    const onclick = () => (project.wholeRequests[isWhole ? "delete" : "add"](key), redraw());
    const repeated = sent.length - fresh.length;
    const took = replied_at && h("span", duration(Date.parse(replied_at) - Date.parse(sent_at)));
    return card(
      `Request ${number}`,
      h("p.meta", h("span", model), took, usage && h("span", spent(usage))),
      h("div.stack.padded", { still: `${isWhole} ${replied_at}` }, () => [
        repeated > 0 &&
          h(
            "button.small.quiet.start",
            { onclick },
            `${isWhole ? "Hide" : "Show"} ${counted(repeated, "part")} sent before`,
          ),
        sentParts((isWhole ? sent : fresh).map((each) => call.parts[each])),
        h("h3", "Reply"),
        replied.map((each) => part(call.parts[each])),
        failure ? h("p.problem.typed", failure) : !replied_at && h("p.faint", "None has come."),
      ]),
    );
  };
  return [
    card(
      caller(call),
      badge(state(call)),
      h(
        "div.stack.padded",
        h(
          "p.meta",
          h("a", { href: project.href("calls") }, "All calls"),
          h("code", call.id),
          h("span", call.mode),
          h("span", spent(call.usage)),
        ),
        call.error && h("p.problem.typed", call.error),
      ),
    ),
    call.exchanges.map(exchange),
  ];
}

function sentParts(parts) {
  const { tools, others = [] } = Object.groupBy(parts, ({ kind }) => (kind === "tool" ? "tools" : "others"));
  return [tools && folded(`${counted(tools.length, "tool")} offered`, h("div", tools.map(part))), others.map(part)];
}

function part({ kind, name, text }) {
  const open = !["system", "tool"].includes(kind) && text.length < OPEN_CHARACTERS;
  const start = h("span.gist", shortened(text.slice(0, 200).replace(/\s+/g, " "), 120));
  return h(
    "details.fold.part",
    { open },
    h("summary", h("strong", PARTS[kind]), name && h("code", name), start),
    log(text),
  );
}
