// Shows why a version can be believed, and where it can't.

import { h } from "../lib/dom.js";
import { CRITERION, roleName } from "../lib/words.js";
import { badge, card, empty, facts, folded, loaded, log, typed } from "./parts.js";

// By a verdict's field.
const TO_KNOW = {
  edited_tests: "Old test files that were edited",
  changed_settings: "Manifests and test settings that were changed",
  flaky: "Set aside as flaky",
  waived: "Waived",
  already_failing: "Failing on the base too",
  failing_checks: "Checks that fail on the base too",
  uncovered: "Tests that the recipe does not run",
  exit_code_only: "Judged by the exit code alone",
};

export function proofView(project, detail, version) {
  const { change, cases_passed, cases_waived, tried_on_old_data, integration_run, units } = version;
  if (!change) return card("Proof", null, empty("Nothing is on record for this version."));
  const { verdict, criteria, title, summary, decisions, cannot_do, edits, not_proven } = change;
  const faults = change.review?.defects.filter(({ status }) => status === "open") ?? [];
  const neverFailed = units.flatMap((unit) => unit.unproven);
  const counts = ["passed", "failed", "skipped"].filter((name) => verdict.after[name]);
  const note = ([name, heading]) => {
    const items = verdict[name];
    const isOfInterest = items.length > 0 && (detail.change || !/^(edited_tests|changed_settings)$/.test(name));
    return isOfInterest && folded(`${heading}: ${items.length + (verdict.left_out[name] ?? 0)}`, log(items.join("\n")));
  };
  return [
    card(
      "Proof",
      badge(version.is_proven ? ["Proven", "good"] : ["Not all proven", "ask"]),
      h(
        "div.stack.padded",
        h("div", h("h3", { dir: "auto" }, title), typed(summary)),
        facts([
          ["Commit", h("code", change.commit.slice(0, 7))],
          ["Tests", counts.map((name) => `${verdict.after[name]} ${name}`).join(", ")],
          ["Cases", cases_passed.length > 0 && `${cases_passed.length} passed on the running software`],
          ["Old data", tried_on_old_data && "Also played on what the version before wrote"],
          ["Not proven", bullets(not_proven)],
          ["Not fixed", bullets(faults.map(({ objection }) => objection.problem))],
          ["Not done", bullets(cannot_do)],
          ["Decisions", bullets(decisions)],
          ["Waived cases", bullets(cases_waived)],
          [
            "Old tests",
            bullets(edits.map(({ test, reason, quote }) => `\`${test}\`: ${reason} Allowed by: “${quote}”`)),
          ],
        ]),
        cases_passed.length > 0 && folded("Cases that passed", log(cases_passed.join("\n"))),
        neverFailed.length > 0 && folded(`Never seen to fail: ${neverFailed.length}`, log(neverFailed.join("\n"))),
        Object.entries(TO_KNOW).map(note),
      ),
    ),
    version.screenshots.length > 0 &&
      card("Screenshots", null, h("div.padded", screenshots(project, integration_run, version.screenshots))),
    card("Criteria", h("span.faint", "Proven: its test failed before, and passes now"), criteria.map(criterion)),
  ];
}

function criterion({ id, text, status, tests }) {
  return h(
    "div.row.line.criterion",
    { key: id },
    h(
      "div.what",
      h("span", { dir: "auto" }, h("code.faint", id), " ", text),
      tests.map((test) => h("code.faint", test)),
    ),
    badge(CRITERION[status]),
  );
}

export function bullets(lines) {
  return (
    lines.length > 0 &&
    h(
      "ul.bullets",
      lines.map((line) => h("li", typed(line))),
    )
  );
}

export function screenshots(project, run, shots) {
  const figure = ({ name, page, case: of }) => {
    const image = (src) =>
      h("a", { href: src, target: "_blank" }, h("img", { src, alt: `The page ${page}, in the case ${of}` }));
    const caption = h("figcaption", h("code", page), h("span.faint", of));
    return h("figure", { key: name }, loaded(project.picture("runs", run, "screenshots", name), image), caption);
  };
  return shots.length > 0 && h("div.screenshots", shots.map(figure));
}

export function reviewView(project, detail, version) {
  const { reviewers = [], defects = [], remarks = [] } = version.change?.review ?? {};
  if (reviewers.length + defects.length + remarks.length === 0)
    return card("Review", null, empty("This version was not reviewed."));
  return [
    card(
      "Review",
      reviewers.length > 0 && h("span.faint", `By the ${reviewers.map(roleName).join(" and the ")}`),
      defects.length ? defects.map(defect) : empty("No fault was shown."),
    ),
    remarks.length > 0 && card("Remarks", null, h("div.padded", bullets(remarks))),
  ];
}

/** Shows an objection with what its command printed when DevLoop ran it. */
function defect({ objection: { problem, path, command }, status, given_up, old_output, new_output }) {
  const side = (title, output, tone) =>
    output != null && h("figure", { class: tone }, h("figcaption", title), log(output));
  return h(
    "details.row",
    { open: status === "open" },
    h(
      "summary",
      h("span.what", h("strong", { dir: "auto" }, problem), h("code.faint", path)),
      badge(status === "open" ? ["Not fixed", "bad"] : ["Fixed", "good"]),
    ),
    h(
      "div.stack",
      given_up && typed(given_up),
      log(`$ ${command}`),
      h("div.comparison", side("On the old code", old_output, "idle"), side("With the fault", new_output, "bad")),
    ),
  );
}
