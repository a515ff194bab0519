"""Which cases are played, and what counts against an upgrade."""

import pytest

from devloop.api import HttpEndpoint, Observed, Playback, PlayedCase
from devloop.engine.rules.cases import all_cases, upgrade_failures
from devloop.records.design.model import Loosening
from devloop.records.integration.cases import Reread
from tests.environments.releases import case
from tests.stacks.examples import design, unit

LIST = {"call": "GET /notes", "expect": {"status": 200, "json": [{"title": "a"}]}}
RENAMED = {"call": "GET /notes", "expect": {"status": 200, "json": [{"name": "a"}]}}
OLD = design(unit("app-be", "service"), cases=[case("keeps", "POST /notes", LIST)])


def seen(status, body=None, call="GET /notes", error=None):
    return Observed(call=call, expect={"status": 0 if call[0] == "$" else 200}, status=status, body=body, error=error)


def test_each_page_that_no_case_opens_gets_a_case():
    routes = {"/report": {"200": "an HTML page", "401": "text"}, "/api": {"200": {"html": "string"}}}
    http = [HttpEndpoint(method="GET", path=path, responses=responses) for path, responses in routes.items()]
    pages = unit("home-fe", "pages", routes=["/", "/a.b", "/a-b", "/mine", "/notes/{id}"])
    plan = design(pages, unit("app-be", "service").but(exports={"http": http}), cases=[case("own", "OPEN /mine?a=1")])

    assert [(each.id, each.steps[0].call, each.steps[0].expect.status) for each in all_cases(plan)[1:]] == [
        ("page", "OPEN /", 200),
        ("page-a-b", "OPEN /a.b", 200),
        ("page-a-b-2", "OPEN /a-b", 200),
        ("page-report", "OPEN /report", 401),
    ]


@pytest.mark.parametrize(
    ("steps", "words", "status", "is_red"),
    [
        pytest.param(["POST /notes", LIST], None, 200, True, id="nobody allowed it"),
        pytest.param(["POST /other", LIST], {}, 200, True, id="words changed another step"),
        pytest.param(["POST /notes", RENAMED], {}, 200, False, id="words changed this step"),
        pytest.param(["POST /notes", LIST], {"reads": ["GET /notes"]}, 200, False, id="words name the read"),
        pytest.param(["POST /notes", LIST], {"reads": ["GET /notes"]}, 500, True, id="no words allow a crash"),
    ],
)
def test_only_peoples_words_allow_a_read_to_differ(steps, words, status, is_red):
    new, before = OLD.but(cases=[case("keeps", *steps)]), seen(200, [{"title": "a"}])
    read = Reread(case="keeps", step=2, on_empty_data=seen(200, []), before=(before, before), after=seen(status, []))
    allowed = [] if words is None else [Loosening(case="keeps", quote="Start afresh.", **words)]

    assert bool(upgrade_failures([], Playback(cases=[], on_old_data=[], rereads=[read]), OLD, new, allowed)) == is_red


@pytest.mark.parametrize(
    ("steps", "log", "is_red"),
    [
        ([seen(409)], "", False),
        ([seen(None, error="{{step1.id}} can't be filled")], "", False),
        ([seen(1, call="$ ./run")], "That name is taken.", False),
        ([seen(1, call="$ ./run")], "Traceback (most recent call last):", True),
        ([seen(2, call="$ ./run")], "panic: no such column", True),
        ([seen(139, call="$ ./run")], "", True),
        ([seen(500)], "", True),
        ([seen(None, error="ConnectionResetError")], "", True),
        ([], "It exited.", True),
    ],
)
def test_on_old_data_a_case_may_fail_but_not_crash(steps, log, is_red):
    playback = Playback(cases=[], on_old_data=[PlayedCase(id="keeps", steps=steps, log=log)])

    assert bool(upgrade_failures(OLD.cases, playback, OLD, OLD, [])) == is_red
