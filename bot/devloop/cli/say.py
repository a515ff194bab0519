"""`devloop say` comments on a project. If a server is running, the comment is left for it."""

import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from devloop.cli.data import open_data
from devloop.cli.output.terminal import SayCommand, notice_text, person
from devloop.cli.settings import load_settings
from devloop.records.messages import Message, check_text
from devloop.records.state.progress import Progress
from devloop.store import layout
from devloop.store.data_dir import DataDirBusy
from devloop.store.folder import ProjectFolder

_WAIT_FOR_OWNER_S = 10


def say_to_project(project_id: str, text: str, data_dir: Path | None) -> int:
    check_text(text, "comment")
    settings = load_settings(data_dir=data_dir)
    data = open_data(settings.data_dir)
    folder = data.folder(project_id)
    folder.check()
    message = Message(id=f"cli-{uuid.uuid4()}", kind="comment", author=person(), text=text, at=datetime.now(UTC))
    if not data.has_owner():
        from devloop.cli.local import work_on_message  # the engine takes a second to import

        with suppress(DataDirBusy):
            return work_on_message(settings, data_dir, project_id, message)
    folder.deliver(message)
    data.request_wake(project_id)
    _report_delivery(folder, message, SayCommand(project_id, data_dir))
    return 0


def _report_delivery(folder: ProjectFolder, message: Message, say: SayCommand) -> None:
    """Reports a message that was left for another process.

    Another process does the work, but a command is answered at once, and that answer belongs here.
    """
    place = [earlier.id for earlier in folder.messages()].index(message.id)
    deadline = time.monotonic() + _WAIT_FOR_OWNER_S
    while folder.read(layout.PROGRESS, Progress).messages_read <= place or (folder.root / layout.STEP).exists():
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    replies = [notice_text(notice, say) for notice in folder.notices() if notice.reply_to == message.id]
    print("\n".join(replies) or f"Delivered to the running DevLoop. Follow it with: devloop status {say.project_id}")
