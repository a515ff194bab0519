"""Words an evaluation's report for the terminal."""

from collections.abc import Iterator

from devloop.cli.output.terminal import columns, printable
from devloop.evaluation.results import Builder, Report, Result, TaskReport, Total
from devloop.evaluation.reviews import ReviewReport, ReviewScore
from devloop.records.state.project import Usage
from devloop.records.text import one_line

_TITLES: dict[Builder, str] = {"devloop": "DevLoop", "baseline": "Baseline"}
_HEADINGS = ("PASSED", "STARTED", "TOKENS", "COST", "TIME")
_MOST_FAILURES_SHOWN = 3


def report_text(report: Report) -> str:
    notes = [note for task in report.tasks for note in _notes(task)]
    parts = [_conditions(report), _table(report), "\n".join(_summary(report)), "\n".join(notes)]
    return printable("\n\n".join(filter(None, parts)))


def reviews_text(report: ReviewReport) -> str:
    scored = [each for each in report.reviews if not each.trouble]
    planted, clean = ([each for each in scored if bool(each.defect) == wanted] for wanted in (True, False))
    rows = [
        ["TASK", "PLANTED", "OUTCOME", "REMARKS", "REQUESTS", "TOKENS", "COST"],
        *map(_review_cells, report.reviews),
    ]
    tokens = [each.usage.tokens for each in scored]
    summary = [
        f"Caught with a reproduction: {sum(each.caught for each in planted)} of {len(planted)}.",
        f"Clean changes that would cost a round: {sum(each.costs_round for each in clean)} of {len(clean)}.",
        *(
            [f"Tokens per review: {sum(tokens) // len(tokens):,} on average, {max(tokens):,} at most."]
            if tokens
            else []
        ),
    ]
    notes = [
        f"{each.name}: {one_line(line, 400)}"
        for each in report.reviews
        for line in filter(None, [each.trouble, *(defect.objection.problem for defect in each.objections)])
    ]
    model = f"Model: {report.conditions.models['reviewer']}"
    return printable("\n\n".join(filter(None, [model, columns(rows), "\n".join(summary), "\n".join(notes)])))


def _review_cells(score: ReviewScore) -> list[str]:
    outcomes = {
        "not scored": score.trouble,
        "caught": score.caught,
        "missed": score.defect,
        "a round": score.costs_round,
    }
    outcome = next((words for words, holds in outcomes.items() if holds), "no round")
    counts = [str(len(score.remarks)), str(score.usage.requests), *_spending(score.usage, 0)[:2]]
    return [score.name, "yes" if score.defect else "no", outcome, *counts]


def _conditions(report: Report) -> str:
    models = report.conditions.models
    outside = {role: f" in {name}" for role, name in report.conditions.backends.items() if name != "builtin"}
    if len(set(models.values())) == 1 and not outside:
        return f"Model: {models['coder']}"
    each = [f"{role} {model}{outside.get(role, '')}" for role, model in models.items()]
    return f"Models: {', '.join(each)}" + (f"; baseline {models['coder']}" if "baseline" in report.totals else "")


def _table(report: Report) -> str:
    titles = [[_TITLES[builder], *[""] * (len(_HEADINGS) - 1)] for builder in report.totals]
    rows = [("", titles), ("TASK", [list(_HEADINGS)] * len(titles))]
    rows += [(task.name, [_cells(task, result) for result in task.results.values()]) for task in report.tasks]
    if len(report.tasks) > 1 and (scored := next(iter(report.totals.values())).tasks):
        label = "Total" if report.is_complete else f"Total of {scored}"
        rows.append((label, [_total_cells(total) for total in report.totals.values()]))
    return columns([[label, *(cell for group in groups for cell in ("|", *group))] for label, groups in rows])


def _cells(task: TaskReport, result: Result | None) -> list[str]:
    if result is None:
        return ["not run", *"----"]
    if result.score is None:
        return ["not scored", "-", *_spending(result.usage, result.seconds)]
    started = "yes" if result.score.started else "no"
    return [f"{len(result.score.passed)}/{task.tests}", started, *_spending(result.usage, result.seconds)]


def _total_cells(total: Total) -> list[str]:
    return [f"{total.passed}/{total.tests}", f"{total.started}/{total.tasks}", *_spending(total.usage, total.seconds)]


def _spending(usage: Usage, seconds: float) -> list[str]:
    tokens = f"{'~' if usage.estimated_requests else ''}{usage.tokens:,}"
    cost = f"{'>' if usage.unpriced_requests else ''}${usage.cost_usd:,.2f}"
    minutes, rest = divmod(round(seconds), 60)
    return [tokens, "unknown" if 0 < usage.requests == usage.unpriced_requests else cost, f"{minutes}:{rest:02}"]


def _summary(report: Report) -> Iterator[str]:
    ours, theirs = report.totals["devloop"], report.totals.get("baseline")
    if theirs and theirs.tokens:
        yield (
            f"Of {ours.tests} tests DevLoop passed {ours.passed} and the baseline {theirs.passed}. "
            f"DevLoop took {ours.tokens / theirs.tokens:.1f} times the baseline's tokens."
        )
    if not report.is_complete and ours.tasks:
        yield "The totals leave out every task that lacks a score."
    if any(result and result.usage.estimated_requests for task in report.tasks for result in task.results.values()):
        yield "~ marks tokens that are partly estimated: a request was cut short, or the provider gave no count."
    if not report.conditions.isolated:
        yield "There was no sandbox, so an agent could have read the hidden tests."


def _notes(task: TaskReport) -> Iterator[str]:
    if task.pass_on_nothing:
        yield f"{task.name}: these pass on a release that does nothing: {', '.join(task.pass_on_nothing)}"
    for builder, result in task.results.items():
        if result:
            yield f"{task.name}, {_TITLES[builder]}: {result.folder}"
            yield from (f"  {line}" for line in _troubles(task, result))


def _troubles(task: TaskReport, result: Result) -> Iterator[str]:
    if stop := result.stop:
        where = f" in round {stop.round} of {task.rounds}" if task.rounds > 1 else ""
        yield f"{'Held up' if stop.outside else 'Stopped'}{where} ({stop.reason}): {one_line(stop.detail, 400)}"
    if not (score := result.score):
        yield from [] if result.stop else ["Interrupted."]
        return
    if score.trouble:
        yield score.trouble
    if score.started and score.failed:
        shown = list(score.failed.items())[:_MOST_FAILURES_SHOWN]
        yield from (f"{test}: {one_line(cause, 120)}" for test, cause in shown)
        more = len(score.failed) - len(shown)
        yield f"{f'And {more} more. ' if more else ''}The log: {result.log}"
