"""Works on a project from the terminal, for `devloop run`, and for `devloop say` if no server is running."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path

from devloop.cli.into.folder import examine, has_uncommitted_edits, prepare
from devloop.cli.into.publishing import Folders, publishing
from devloop.cli.into.source import save_text
from devloop.cli.into.text import trouble_of, where_it_is
from devloop.cli.output.progress import console, live_progress
from devloop.cli.output.terminal import SayCommand, person, printable, usage_text
from devloop.cli.process import BLOCKED, INTERRUPTED, run_until_signal
from devloop.cli.settings import Settings, load_settings
from devloop.cli.wiring import running_engine, services_for
from devloop.engine.engine import Engine
from devloop.engine.services import Services
from devloop.publish.clone import update_clone
from devloop.records.errors import UsageError
from devloop.records.logs import Event
from devloop.records.messages import MAX_MESSAGE_CHARACTERS, Message, check_text
from devloop.records.state.project import NewProject
from devloop.store.data_dir import DataDir
from devloop.store.files import read_text

_Begin = Callable[[Engine, Folders], Awaitable[str]]  # gives the project's id


def run_project(text: str, file: Path | None, data_dir: Path | None, into: Path | None = None) -> int:
    request = NewProject(text=_requirement(text, file), owner=person())
    settings = load_settings(data_dir=data_dir)
    folder = asyncio.run(examine(into, settings.data_dir)) if into else None

    async def create(engine: Engine, _: Folders) -> str:
        if folder:
            await prepare(folder)
            if folder.has_code and await has_uncommitted_edits(Path(folder.path)):
                print("Your uncommitted edits are not part of the base: the change starts from the last commit.")
        return (await engine.create(folder.link(request) if folder else request)).id

    return _work(settings, services_for(settings), data_dir, create)


def work_on_message(settings: Settings, data_dir: Path | None, project_id: str, message: Message) -> int:
    async def send(engine: Engine, folders: Folders) -> str:
        await folders.look(project_id)  # commits that were made before these words come before them
        await engine.send(project_id, message)
        return project_id

    return _work(settings, services_for(settings, model_needed=False), data_dir, send)


def _work(settings: Settings, services: Services, data_dir: Path | None, begin: _Begin) -> int:
    out = console()
    begun: list[str] = []
    shipped: list[Event] = []

    async def work() -> None:
        async with running_engine(settings.data_dir, services) as engine, publishing(engine) as folders:
            engine.subscribe(lambda event: shipped.append(event) if event.name == "project.shipped" else None)
            with live_progress(engine, out, lambda project_id, words: SayCommand(project_id, data_dir)(words)):
                begun.append(await begin(engine, folders))
                await folders.at_rest()
            state = engine.snapshot(begun[0])
            await update_clone(engine.object_store(state.project), state)  # a person may have made room for it

    finished = run_until_signal(work())
    if not begun:
        return INTERRUPTED
    snapshot = DataDir(settings.data_dir).folder(begun[0]).snapshot()
    project = snapshot.project
    say = SayCommand(project.id, data_dir)
    if not project.is_new and any(event.project_id == project.id for event in shipped):
        out.print("\n" + printable(save_text(project)).rstrip())
    out.print(f"\nSpent so far: {usage_text(project.total_usage)}.")
    if not project.withdrawn:
        out.print(where_it_is(snapshot, say))
    if project.at_work:
        out.print(f"Interrupted; nothing is lost. Go on: {say('/resume')}")
    if not finished:
        return INTERRUPTED
    return BLOCKED if project.at_work or project.status in ("blocked", "declined") or trouble_of(project) else 0


def _requirement(text: str, file: Path | None) -> str:
    if bool(text.strip()) == bool(file):
        raise UsageError('Say what to build, in one way: devloop run "TEXT", or devloop run --file FILE.')
    if file:
        text = read_text(Path("/dev/stdin") if str(file) == "-" else file, MAX_MESSAGE_CHARACTERS + 1)
    elif len(text.split()) == 1 and os.path.isfile(text):  # noqa: PTH113 - unlike Path, it takes a name of any length
        raise UsageError(f"{text} is a file. To build what it says: devloop run --file {shlex.quote(text)}")
    check_text(text, "requirement")
    return text
