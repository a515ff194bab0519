"""`devloop run` and `devloop say` work on a project from the terminal."""

import asyncio
import os
import shlex
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from devloop.cli.data import open_data
from devloop.cli.into.folder import examine, has_uncommitted_edits, prepare
from devloop.cli.into.publishing import Folders, publishing
from devloop.cli.into.source import save_text
from devloop.cli.into.text import trouble_of, where_it_is
from devloop.cli.output.progress import console, live_progress
from devloop.cli.output.terminal import SayCommand, notice_text, printable, usage_text
from devloop.cli.process import BLOCKED, INTERRUPTED, run_until_signal
from devloop.cli.settings import Settings, load_settings
from devloop.cli.wiring import running_engine, services_for
from devloop.engine.engine import Engine
from devloop.engine.services import Services
from devloop.publish.clone import update_clone
from devloop.records.errors import UsageError
from devloop.records.logs import Event
from devloop.records.messages import MAX_MESSAGE_CHARACTERS, Message, check_text
from devloop.records.progress import Progress
from devloop.records.project import NewProject
from devloop.store import layout
from devloop.store.data_dir import DataDir, DataDirBusy
from devloop.store.files import read_text
from devloop.store.folder import ProjectFolder

_WAIT_FOR_OWNER_S = 10

_Begin = Callable[[Engine, Folders], Awaitable[str]]  # gives the project's id


def run_project(text: str, file: Path | None, data_dir: Path | None, into: Path | None = None) -> int:
    request = NewProject(text=_requirement(text, file), owner=_person())
    settings = load_settings(data_dir=data_dir)
    folder = asyncio.run(examine(into, settings.data_dir)) if into else None

    async def create(engine: Engine, _: Folders) -> str:
        if folder:
            await prepare(folder)
            if folder.has_code and await has_uncommitted_edits(Path(folder.path)):
                print("Your uncommitted edits are not part of the base: the change starts from the last commit.")
        return (await engine.create(folder.link(request) if folder else request)).id

    return _work(settings, services_for(settings), data_dir, create)


def say_to_project(project_id: str, text: str, data_dir: Path | None) -> int:
    check_text(text, "comment")
    settings = load_settings(data_dir=data_dir)
    data = open_data(settings.data_dir)
    folder = data.folder(project_id)
    folder.check()
    message = Message(id=f"cli-{uuid.uuid4()}", kind="comment", author=_person(), text=text, at=datetime.now(UTC))

    async def send(engine: Engine, folders: Folders) -> str:
        await folders.look(project_id)  # commits that were made before these words come before them
        await engine.send(project_id, message)
        return project_id

    if not data.has_owner():
        with suppress(DataDirBusy):
            return _work(settings, services_for(settings, model_needed=False), data_dir, send)
    folder.deliver(message)
    data.request_wake(project_id)
    _report_delivery(folder, message, SayCommand(project_id, data_dir))
    return 0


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


def _report_delivery(folder: ProjectFolder, message: Message, say: SayCommand) -> None:
    """Reports a message that was left for another process.

    Another process does the work, but a command is answered at once, and that answer belongs here.
    """
    place = [earlier.id for earlier in folder.messages()].index(message.id)
    deadline = time.monotonic() + _WAIT_FOR_OWNER_S
    while folder.read(layout.PROGRESS, Progress).messages_read <= place or (folder.root / layout.STEP).exists():
        if time.monotonic() > deadline:
            break
        time.sleep(0.1)
    replies = [notice_text(notice, say) for notice in folder.notices() if notice.reply_to == message.id]
    print("\n".join(replies) or f"Delivered to the running DevLoop. Follow it with: devloop status {say.project_id}")


def _requirement(text: str, file: Path | None) -> str:
    if bool(text.strip()) == bool(file):
        raise UsageError('Say what to build, in one way: devloop run "TEXT", or devloop run --file FILE.')
    if file:
        text = read_text(Path("/dev/stdin") if str(file) == "-" else file, MAX_MESSAGE_CHARACTERS + 1)
    elif len(text.split()) == 1 and os.path.isfile(text):  # noqa: PTH113 - unlike Path, it takes a name of any length
        raise UsageError(f"{text} is a file. To build what it says: devloop run --file {shlex.quote(text)}")
    check_text(text, "requirement")
    return text


def _person() -> str:
    return os.environ.get("USER") or "operator"
