"""The description is true, and the manual names all that it holds."""

import asyncio
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from devloop.api import Usage
from devloop.records.roles.transcript import Sent
from devloop.store import files, layout
from devloop.web.errors import STATUSES
from tests.agents.support import CALL
from tests.support import shell
from tests.support.words import UNIT
from tests.web.support import PROJECTS, REQUIREMENT

DESCRIPTION = "/api/devloop/openapi.json"
MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
    "unsupported_method",
]


async def test_the_fixed_routes_are_described_and_the_manual_names_every_route_error_and_metric(api):
    paths, project = (await api.get(DESCRIPTION))["paths"], f"{PROJECTS}/{{pid}}"
    reads = (f"{project}/{name}" for name in ("stream", "units", "bugs", "timeline", "changelog", "documents"))
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    metrics = re.findall(r"# TYPE (devloop_\w+(?<!_created)) ", await api.get("/metrics"))

    assert {f"POST {REQUIREMENT}", f"POST {project}/messages"} < routes
    assert {f"GET {path}" for path in ("/metrics", PROJECTS, project, *reads)} < routes
    names = [*(route.replace(f"{project}/", "…/") for route in routes), *STATUSES, *metrics]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_schemathesis_finds_no_server_error_and_no_answer_that_differs_from_it(api, past, script, tmp_path):
    script["pm"] = script["pm/init"] = script["pm/incremental"] = lambda _: asyncio.Event().wait()
    files.replace(past.root / layout.screenshot(run := "run-int-20260513-0001", "1.png"), b"\x89PNG")
    call = "call-" + "0" * 12
    asked = Sent(
        number=1, at=datetime.now(UTC), after_event=1, call=CALL, model="m", parts=[], new_parts=[], estimate=Usage()
    )
    files.append(past.root / layout.transcript(call), asked.to_line())
    # A made-up id would only ever get a 404. For the streams, which never end, that is what we want.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [[operations]]
        exclude-path-regex = "stream$|/versions/"
        parameters = {{ pid = "{past.id}", unit_id = "{UNIT}", run_id = "{run}", name = "1.png", call_id = "{call}" }}
        [[operations]]
        include-path-regex = "/versions/"
        parameters = {{ pid = "{past.id}", tag = "shipped-v1-1", "query.path" = "run" }}
    """)

    ended = await shell.run(
        *(Path(sys.executable).with_name("schemathesis"), "run", api.url + DESCRIPTION),
        *("--header", f"Authorization: Bearer {api.access.token}", "--checks", ",".join(CHECKS)),
        *("--seed", 1, "--max-examples", 15, "--phases", "coverage,fuzzing", "--generation-database", "none"),
        *("--exclude-path", "/api/devloop/stream", "--suppress-health-check", "all", "--request-timeout", 60),
        cwd=tmp_path,
    )

    assert ended.code == 0, ended.out
    served = re.findall(r'route="([^"]+)",status="20\d"', await api.get("/metrics"))
    described = (await api.get(DESCRIPTION))["paths"]
    assert {
        path for path in described if path not in served and not path.endswith(("stream", "{file}", "{name}"))
    } == set()
