"""A short story with all that GitHub is shown: a bug and its issue, a release, feedback, a release, a sign-off.

The bot, its agent, git and the agent's sandbox are real; tests and cases run in this process. The model's replies
depend on the request alone, so the story can be taken up anywhere.
"""

import asyncio
from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.serve import listening
from devloop.cli.wiring import assemble
from devloop.engine.engine import Engine
from devloop.engine.prompts import Prompts
from devloop.engine.services import Options
from devloop.github.bot import GitHubBot
from devloop.github.settings import Pace
from devloop.records.roles.agent_state import ROLES, agent_key
from devloop.store.data_dir import DataDir
from devloop.testing.demo.story import Plot, Story
from devloop.testing.github import LocalGitHub
from devloop.testing.in_process import with_in_process_runs
from devloop.testing.script import DONE, Script
from devloop.testing.scripted import ToolCall, reply
from devloop.testing.stand_ins import Plugin, StandInRole
from tests.engine import in_process
from tests.engine.simulation.environments import SimulatedStack
from tests.support import words

PLOT = Plot(
    repository="words",
    requirement=f"Words\n{words.REQUIREMENT}",
    comments=["Say yo from now on.", "/sign-off"],
    tags=["shipped-v1-1", "shipped-v2-2", "final-v2"],
)
_CODE = words.code_file()
_PROMPTS = Prompts()  # compiled once


def script():
    script = Script()
    script["architect/generate"] = words.design()
    script["coder/implement"] = words.codes(loud="'psst'")
    script["tester"] = words.checks()
    script["bug-triager"] = words.diagnosis("impl_bug", words.UNIT, evidence=f"{words.code_file()}: return 'psst'")
    script["tester/regression"] = script["tester/revise"] = words.checks(loud="loud() == word().upper()")
    script["coder/repair"] = edits("'psst'", "word().upper()")
    script["architect/vary"] = words.patch(cases=[words.case(expression="str(loud())")])
    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(
        words.unit(word="yo"),
        cases=[words.case(word="yo")],
        loosened=[{"case": "shouts", "quote": "Say yo from now on"}],
    )
    script["coder/revise"] = edits("'hi'", "'yo'  # it was 'hi'")  # applied twice, it would show
    return script


@dataclass(frozen=True)
class Scenario:
    plot: Plot
    script: Callable[[], Script]


NEW_SOFTWARE = Scenario(PLOT, script)


def edits(old, new, path=_CODE, answer=DONE):
    """Edits in one turn and answers in the next, so that a stop can fall between the two."""
    edit = ToolCall("edit_file", {"path": path, "old": old, "new": new})
    return lambda request: reply(edit if request.turn == 1 else answer)


def requests_to(model):
    """Each as its agent, and its place among that agent's."""
    return [
        (agent_key(each.call.role, each.call.unit_id), (each.call.mode, each.call.ordinal, each.turn))
        for each in model.requests
    ]


def engine_for(data_dir, model, cache_dir):
    backend = BuiltinBackend(dict.fromkeys(ROLES, model.choice()))
    plugins = [Plugin([in_process.WordsStack(), SimulatedStack()], [StandInRole("integrator", in_process.play)])]
    services = assemble(backend, cache_dir, Options(), plugins=plugins)
    # Reports lie with the data, so a stop loses later ones. The object store, drafts and their sandboxes stay real.
    environments = with_in_process_runs(services, data_dir / "cache").environments
    environments.workspace = services.environments.workspace
    return Engine(DataDir(data_dir), replace(services, prompts=_PROMPTS, environments=environments))


@asynccontextmanager
async def staged(engine, github_dir, plot=PLOT, *, thrifty=False):
    """Starts all, as `devloop demo` does. Gives the story, and GitHub."""
    pace = replace(Pace.quick(), gather_s=0.02, progress_gap_s=3)
    if thrifty:
        pace = _only_at_rest(engine)
    async with (
        engine.running(),
        LocalGitHub(github_dir) as github,
        GitHubBot(github.app_settings(), engine, pace=pace) as bot,
        listening(engine, bot, "127.0.0.1", 0) as url,
    ):
        github.webhooks.url = f"{url}/webhook"
        yield Story(plot, github, bot, engine, lambda _: None), github


def _only_at_rest(engine):
    """GitHub is brought up to date at the start and whenever the engine rests, which saves half of a run's work."""
    until_rest_s = 0.001

    async def sleep(seconds):
        await (engine.at_rest() if seconds == until_rest_s else asyncio.sleep(seconds))

    engine.before_each_round = lambda _: None  # or each round would wait for a look at the remote
    return replace(Pace.quick(), gather_s=until_rest_s, progress_gap_s=0, sleep=sleep)
