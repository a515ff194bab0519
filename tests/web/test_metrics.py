"""`/metrics`."""

from prometheus_client.parser import text_string_to_metric_families

from devloop.records.state.project import Usage
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.scripted import ModelReply
from tests.support.events import any_event
from tests.web.support import PROJECTS


async def scrape(api):
    families = text_string_to_metric_families(await api.get("/metrics"))
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def test_they_follow_a_project_through_a_stop_and_a_ship(api, engine, script):
    script["pm/init"] = [ModelReply(status=401), greeter.PRD]
    assert (await scrape(api))["devloop_stops_total", "provider"] == 0

    project = await Driver.build(engine)
    blocked = await scrape(api)
    await project.say("/resume")
    shipped = await scrape(api)

    expected = {
        ("devloop_projects", "blocked"): (1, 0),
        ("devloop_projects", "shipped"): (1, 2),
        ("devloop_blocked_projects", "provider"): (1, 0),
        ("devloop_stops_total", "provider"): (1, 1),
        ("devloop_ships_total",): (0, 1),
        ("devloop_calls_total", "error", "pm"): (1, 1),
        ("devloop_calls_total", "done", "pm"): (0, 1),
        ("devloop_call_seconds_count", "coder"): (None, 1),
        ("devloop_test_runs_total", "unit", "passed"): (None, 1),
        ("devloop_test_runs_total", "integration", "passed"): (None, 1),
        ("devloop_tokens_total", "coder"): (0, project.state.project.usage["coder@greet-be"].tokens),
    }
    assert {key: (blocked.get(key), shipped.get(key)) for key in expected} == expected
    assert sum(n for key, n in shipped.items() if key[0] == "devloop_tokens_total") == project.state.project.token_used


async def test_the_cost_is_that_of_all_projects_as_they_now_stand(api, engine, past):
    for cost in (0.25, 1.5):
        async with engine.borrowed(past.id) as store, store.step() as step:
            step.set_project(usage={"pm": Usage(cost_usd=cost), "architect": Usage(cost_usd=1)})
            step.emit(any_event("project.usage", {"agent": "pm", "tokens": 0}))

    assert (await scrape(api))["devloop_cost_usd",] == 2.5


async def test_no_label_holds_what_a_caller_typed(api, past):
    await api.get(f"{PROJECTS}/{past.id}")
    for path in ("/one", "/another"):
        (await api.stranger.request("PROPFIND", path)).release()

    assert {key[1:]: n for key, n in (await scrape(api)).items() if key[0] == "devloop_http_requests_total"} == {
        ("GET", f"{PROJECTS}/{{pid}}", "200"): 1,
        ("other", "none", "401"): 2,
    }
