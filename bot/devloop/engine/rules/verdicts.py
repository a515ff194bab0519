"""Judges green. Stacks and the Integrator report what happened; only these functions say what it means."""

import json
from collections.abc import Sequence

from devloop.records.integration.cases import Case, IntegrationFailure, Observed, Playback, PlayedCase
from devloop.records.integration.matching import step_mismatch
from devloop.records.runs import Failure
from devloop.records.text import trimmed

# These are in brackets, so that they can be no test's or case's name.
WHOLE_RUN = "(the test run)"
WHOLE_INTEGRATION = "(the integration run)"
OLD_DATA = "(the last release's data)"


def run_failure(hint: str, detail: str = "") -> Failure:
    return Failure(test=WHOLE_RUN, expected="passed", got="no result", stack=trimmed(detail, 4000), hint=hint)


def integration_failures(cases: Sequence[Case], playback: Playback) -> list[IntegrationFailure]:
    failures = _case_failures(cases, playback.cases)
    if failures or playback.on_old_data is None:
        return failures
    # Cases are written for empty data, so on old data some may fail. None may crash, and one must pass.
    on_old_data = _case_failures(cases, playback.on_old_data)
    crashes = [failure for failure in on_old_data if _is_crash(failure)]
    if culprits := crashes or (on_old_data if len(on_old_data) == len(cases) else []):
        why = f"on data that the last release wrote, case {culprits[0].case}: {culprits[0].mismatch}"
        return [culprits[0].but(case=OLD_DATA, mismatch=why)]
    return []


def describe(failures: Sequence[Failure] | Sequence[IntegrationFailure], limit: int = 8) -> str:
    parts = [_describe(failure) for failure in failures[:limit]]
    if len(failures) > limit:
        parts.append(f"And {len(failures) - limit} more.")
    return "\n\n".join(parts)


def _describe(failure: Failure | IntegrationFailure) -> str:
    if isinstance(failure, Failure):
        return f"{failure.test}: {failure.hint}\n{failure.stack}".strip()
    lines = [f"{failure.case}, step {failure.failed_step}: {failure.call}".strip(), failure.mismatch]
    lines += [f"{name}: {trimmed(_json(value), 1500)}" for name, value in failure if name in ("expected", "got")]
    return "\n".join([*lines, failure.stderr_excerpt]).strip()


def _case_failures(cases: Sequence[Case], played: Sequence[PlayedCase]) -> list[IntegrationFailure]:
    by_id = {case.id: case for case in played}
    failures = (_case_failure(case, by_id.get(case.id, PlayedCase(id=case.id, steps=[]))) for case in cases)
    return [failure for failure in failures if failure]


def _case_failure(case: Case, played: PlayedCase) -> IntegrationFailure | None:
    def failure(number: int, mismatch: str, observed: Observed | None = None) -> IntegrationFailure:
        return IntegrationFailure(
            case=case.id,
            failed_step=number,
            call=observed.call if observed else "",
            expected=observed.expect.model_dump() if observed else None,
            got=_got(observed) if observed else None,
            mismatch=mismatch,
            involves=case.units,
            stderr_excerpt=played.log[-2000:],
        )

    if not played.steps:
        return failure(0, "the release did not start")
    for number, observed in enumerate(played.steps, 1):
        if mismatch := step_mismatch(observed):
            return failure(number, mismatch, observed)
    return failure(len(played.steps) + 1, "the step was not played") if len(played.steps) < len(case.steps) else None


def _got(observed: Observed) -> dict[str, object]:
    body = _json(observed.body)
    return {"status": observed.status, "body": observed.body if len(body) <= 4000 else trimmed(body, 4000)}


def _is_crash(failure: IntegrationFailure) -> bool:
    status = failure.got.get("status") if isinstance(failure.got, dict) else None
    # A step without a reply, but with its placeholders unfilled, only follows from different data.
    return status >= 500 if isinstance(status, int) else "{{" not in failure.call


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
