"""`devloop demo` runs the real bot against the local GitHub, with recorded model replies."""

import asyncio
import shlex
import tempfile
import textwrap
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.models.choice import Price
from devloop.cli.output.progress import console, live_progress
from devloop.cli.output.terminal import notice_text, printable, usage_text
from devloop.cli.process import BLOCKED, INTERRUPTED, run_until_signal
from devloop.cli.serve import listening
from devloop.cli.settings import Settings, load_settings
from devloop.cli.wiring import assemble, running_engine
from devloop.cli.worker import remote_jobs
from devloop.engine.services import Options, Services
from devloop.github.bot import GitHubBot
from devloop.github.settings import Pace
from devloop.records.errors import EnvironmentFault
from devloop.records.roles.agent_state import ROLES
from devloop.testing.demo.story import Plot, Story, recorded_reply
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from devloop.web.access import Access

_ABOUT = """\
DevLoop demo. The model's replies are recorded (a model wrote them beforehand), and GitHub is a local stand-in.
The bot, its prompts, the sandbox, the tests and git are real. Nothing is spent:
costs show what these tokens would take at $2 a million in and $10 a million out.
"""
_PRICE = Price(input=2, output=10)


def run_demo(data_dir: Path | None, port: int | None, *, stay: bool) -> int:
    settings = load_settings(data_dir=data_dir or tempfile.mkdtemp(prefix="devloop-demo-"), port=port)
    out, outcome = console(), []
    out.print(_ABOUT, style="bold")

    async def demo() -> None:
        async with (
            ModelServer(recorded_reply) as model,
            running_engine(settings.data_dir, await _services(model, settings, out)) as engine,
            LocalGitHub(settings.data_dir / "local-github") as github,
            GitHubBot(github.app_settings(), engine, pace=Pace.quick()) as bot,
            listening(engine, bot, "127.0.0.1", settings.port) as url,
            engine.stopping_first(),
        ):
            github.webhooks.url = f"{url}/webhook"
            # Of the demo's own token: its output may be a log, and DEVLOOP_API_TOKEN may open a real server.
            dashboard = f"The dashboard: {Access.of(engine.data_path).link(url)}"
            out.print(dashboard)
            software, fix = (
                Story(plot, github, bot, engine, lambda line: out.print(f"\n{line}", style="bold"))
                for plot in (Plot.of_the_link_shortener(), Plot.of_the_bug_report())
            )
            with live_progress(engine, out, None):
                outcome.append(all([await software.play(), await fix.play()]))
            await _sum_up(software, fix, github, out)
            if stay:
                out.print(f"\n{dashboard}\nThe first issue: {github.issue_url(software.issue)}")
                out.print(f"Its repository: {github.clone_url(software.repo).removesuffix('.git')}")
                out.print(f"The bug report: {github.issue_url(fix.issue)}")
                out.print("They stay up until you press Ctrl-C.")
                await asyncio.Event().wait()

    run_until_signal(demo())
    return 0 if outcome == [True] else BLOCKED if outcome else INTERRUPTED


async def _services(model: ModelServer, settings: Settings, out: Console) -> Services:
    backend = BuiltinBackend(dict.fromkeys(ROLES, replace(model.choice(), price=_PRICE)))
    parts_with = partial(assemble, backend, settings.cache_dir, Options())
    try:
        await parts_with().sandbox.check()
    except EnvironmentFault as fault:
        out.print(f"{fault}\nThe demo's code is known, so it goes on without a sandbox.\n", style="yellow")
        return parts_with(isolated=False, remote=remote_jobs(settings))
    return parts_with(remote=remote_jobs(settings))


async def _sum_up(software: Story, fix: Story, github: LocalGitHub, out: Console) -> None:
    if pull := fix.pull_request:
        out.print(f"\nPull request #{pull.number}: {printable(pull.title)}\n", style="bold")
        out.print(textwrap.indent(printable(pull.body or ""), "  "))
    for stop in filter(None, (software.state.stop, fix.state.stop)):
        out.print("\n" + notice_text(stop, lambda words: words or "a comment"))
    out.print(f"\nThe bug report's pull request: {github.issue_url(pull) if pull else 'none'}")
    for name, story in (("The link shortener", software), ("The fix", fix)):
        out.print(f"{name} took {usage_text(story.state.project.total_usage)}.")
    tags = await software.pushed_tags()
    out.print(f"The link shortener's record: {software.state.project.root_path}")
    out.print(f"Tags that arrived in the repository: {', '.join(tags) or 'none'}")
    if tags:
        repository = shlex.quote(str(software.repository))
        out.print(f"Try it: git clone -b {tags[-1]} {repository} shortlinks && cd shortlinks && ./test && ./run")
