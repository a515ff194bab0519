"""Names the failures of whole runs, and puts failures in words."""

import json
from collections.abc import Sequence

from devloop.records.integration.cases import IntegrationFailure
from devloop.records.state.runs import Failure
from devloop.records.text import trimmed

# These are in brackets, so that they can be no test's or case's name.
WHOLE_RUN = "(the test run)"
WHOLE_INTEGRATION = "(the integration run)"


def run_failure(hint: str, detail: str = "") -> Failure:
    return Failure(test=WHOLE_RUN, expected="passed", got="no result", stack=trimmed(detail, 4000), hint=hint)


def describe(failures: Sequence[Failure] | Sequence[IntegrationFailure], limit: int = 8) -> str:
    parts = [_describe(failure) for failure in failures[:limit]]
    if len(failures) > limit:
        parts.append(f"And {len(failures) - limit} more.")
    return "\n\n".join(parts)


def _describe(failure: Failure | IntegrationFailure) -> str:
    if isinstance(failure, Failure):
        return f"{failure.test.removeprefix('.::')}: {failure.hint}\n{failure.stack}".strip()
    lines = [f"{failure.case}, step {failure.failed_step}: {failure.call}".strip(), failure.mismatch]
    lines += [f"{name}: {trimmed(_json(value), 1500)}" for name, value in failure if name in ("expected", "got")]
    return "\n".join([*lines, failure.stderr_excerpt]).strip()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
