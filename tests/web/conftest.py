"""`api` is the real server on loopback, over a real engine. `past` is a copy of a project with a history."""

import asyncio
import shutil

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.records.roles.agent_state import ROLES
from devloop.store.data_dir import DataDir
from devloop.testing.driver import Driver
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from tests.support import sharing, words
from tests.web.support import MARKUP, serving


async def _live_a_life(data, cache_dir):
    """A red unit run, a failed integration with its triage and bug, a ship, feedback, and a second ship."""
    script = Script()
    script["architect/generate"] = words.design()
    script["coder"] = [words.codes(word="wrong"), words.codes(loud="'psst'"), words.codes()]
    script["tester"] = [words.checks(), words.checks(loud="loud() == 'HI'")]
    script["bug-triager"] = words.diagnosis("impl_bug", words.UNIT)
    script["pm/incremental"] = words.revision(f"Be polite. {MARKUP}")
    script["architect"] = words.patch(readme="Says a word, politely.")
    async with ModelServer(script) as model:
        backend = BuiltinBackend(dict.fromkeys(ROLES, model.choice()))
        async with running_engine(data, assemble(backend, cache_dir, Options())) as engine:
            project = await Driver.build(engine, f"{words.REQUIREMENT}\n\n{MARKUP}")
            await project.say(f"Be polite, 请. {MARKUP}")
            assert project.tags == ["shipped-v1-1", "shipped-v2-2"], project.told


@pytest.fixture(scope="session")
def lived(tmp_path_factory, cache_dir, jobs_folder):
    data = tmp_path_factory.mktemp("lived")
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner, pytest.MonkeyPatch.context() as patch:
        sharing.remember_jobs(cache_dir, jobs_folder, patch)
        runner.run(_live_a_life(data, cache_dir))
    return data


@pytest.fixture
def data(tmp_path, lived):
    return DataDir(shutil.copytree(lived, tmp_path / "data"))


@pytest.fixture
async def engine(data, services, remembered_jobs):
    async with running_engine(data.path, services) as engine:
        yield engine


@pytest.fixture
def past(engine):
    return Driver(engine, engine.data.project_ids()[0])


@pytest.fixture
async def api(engine):
    async with serving(engine) as api:
        yield api
