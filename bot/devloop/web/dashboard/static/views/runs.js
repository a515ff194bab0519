// Shows test and integration runs: what was expected beside what came, and triage's diagnosis.

import { h } from "../lib/dom.js";
import { counted, duration, json } from "../lib/format.js";
import { CAUSES } from "../lib/words.js";
import { card, empty, facts, folded, loaded, log, mark, more, typed, uncoloured, unitLinks } from "./parts.js";
import { screenshots } from "./proof.js";

export function integrationTab(project, detail) {
  const runs = project.list("runs");
  const rounds = h("span.faint", `${detail.change ? "Repairs" : "Design repairs"}: ${detail.l2_rounds} of ${detail.l2_budget}`);
  const none = detail.change
    ? "Once every unit has passed, the whole change is judged against its base."
    : "Once every unit has passed, the whole is started and its cases are played.";
  const rows = ({ items }) =>
    items.length ? [items.map((run, index) => integrationRun(project, run, index === 0)), more(runs)] : empty(none);
  return card("Integration runs", rounds, loaded(runs, rows));
}

export function integrationRun(project, run, isLatest) {
  const checked = counted(run.total, isChange(project) ? "test" : "case");
  return runRow(
    run,
    isLatest,
    `${run.passed} of ${checked} passed${run.timed_out ? ", then time ran out" : ""}`,
    [
      run.failures.map((each) => failure(project, each)),
      run.triage && triage(project, run.triage),
      facts([
        ["Commit", h("code", run.commit.slice(0, 7))],
        ["Old data", run.tried_on_old_data && "Also played on what the last release wrote"],
        ["Waived", run.waived.join(", ")],
      ]),
      screenshots(project, run.run_id, run.screenshots),
      run.process_log && folded("Process log", log(run.process_log)),
    ],
  );
}

export function unitRun(project, run, isLatest) {
  const quiet = isChange(project) ? "Nothing was red." : "It printed nothing.";
  return runRow(
    run,
    isLatest,
    `Attempt ${run.attempt}: ${run.summary.passed} of ${counted(run.summary.total, "test")} passed`,
    [
      run.notes.map((note) => h("p", note)),
      run.failures.map((each) => failure(project, each)),
      run.triage && triage(project, run.triage),
      run.output ? folded("Output", log(run.output)) : run.ok && h("p.faint", quiet),
    ],
  );
}

/** Shows the failure of a unit's test or of an integration case. */
export function failure(project, failed) {
  if (isChange(project) || failed.expected === "passed") return finding(failed);
  const { test, hint, stack, case: name, failed_step, call, mismatch, stderr_excerpt, expected, got } = failed;
  return h(
    "div.failure",
    h("h3", test ?? name, name && h("span.faint", failed_step ? ` at step ${failed_step}` : " did not start")),
    call && h("p", h("code", call)),
    (hint || mismatch) && h("p.typed", uncoloured(hint || mismatch)),
    comparison(expected, got),
    stack && folded("Trace", log(stack)),
    stderr_excerpt && folded("What it printed", log(stderr_excerpt)),
  );
}

/** Shows one finding of a verdict, which has no steps, and no expected value but in its log. */
function finding({ test, case: name, hint, mismatch, stack, stderr_excerpt }) {
  const output = stack || stderr_excerpt;
  return h("div.failure", h("h3", test ?? name), h("p.typed", uncoloured(hint ?? mismatch)), output && log(output));
}

function isChange(project) {
  return Boolean(project.detail.last.change);
}

function runRow(run, isLatest, title, content) {
  return h(
    "details.row",
    { key: run.run_id, open: isLatest && !run.ok },
    h(
      "summary",
      mark(run.ok ? ["Passed", "good"] : ["Failed", "bad"]),
      h("span.what", h("strong", title), h("span.faint", run.run_id)),
      h("span.faint.aside", duration(run.duration_ms)),
    ),
    h("div.stack", content),
  );
}

function comparison(expected = null, got = null) {
  if (expected === null && got === null) return null;
  const side = (title, value, tone) => h("figure", { class: tone }, h("figcaption", title), log(shown(value)));
  return h("div.comparison", side("Expected", expected, "good"), side("Got", got, "bad"));
}

function shown(value) {
  return typeof value === "string" && value.includes("\n") ? value : json(value);
}

function triage(project, { category, confidence, root_cause, affected_units, evidence, proposed_sdd_patch: patch }) {
  return h(
    "div.triage",
    h(
      "h3",
      `Triage: ${CAUSES[category].toLowerCase()}`,
      h("span.faint", ` ${Math.round(100 * confidence)}% confident`),
    ),
    typed(root_cause),
    facts([
      ["Units", unitLinks(project, affected_units)],
      ["Design patch", patch && h("span.typed", `${patch.op} ${patch.target_section}: ${patch.text}`)],
    ]),
    folded("Evidence", log(evidence.join("\n"))),
  );
}
