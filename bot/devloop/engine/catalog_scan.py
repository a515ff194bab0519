"""Builds the catalog from the data folder, with blocking reads. An idle, unchanged project is not opened."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from devloop.engine.rules.schedule import next_phase
from devloop.store import layout
from devloop.store.catalog import CACHE, Catalog, Entry, load_idle, save_idle
from devloop.store.data_dir import DataDir, was_created
from devloop.store.folder import ProjectFolder

# File times are coarse, so a folder that changed more recently could change again and keep its time.
SETTLED_AFTER_NS = 2 * 10**9


def scan_catalog(data: DataDir, before_opening: Callable[[Path], None] = lambda _: None) -> Catalog:
    cache, entries = data.path / CACHE, []
    known = load_idle(cache)
    for found in data.scan():
        changed_ns, entry = _last_change(found.path), known.get(found.name)
        if entry and entry.idle_since_ns == changed_ns:
            entries.append(entry)
            continue
        before_opening(root := Path(found))
        if was_created(root):
            entries.append(_examine(ProjectFolder(root), changed_ns))
    if (idle := {entry.id: entry for entry in entries if entry.idle_since_ns}) != known:
        save_idle(cache, idle.values())
    return Catalog(entries)


def has_work(folder: ProjectFolder) -> bool:
    """Says whether the project has unread messages, a phase due or a place in the queue. Raises Unreadable."""
    state = folder.check()
    unread = len(folder.messages()) > state.progress.messages_read
    return bool(unread or next_phase(state) or state.project.blocked_reason == "queued")


def _examine(folder: ProjectFolder, changed_ns: int) -> Entry:
    is_settled = time.time_ns() - changed_ns > SETTLED_AFTER_NS
    entry = Entry(folder.root.name, created_us=changed_ns // 1000)
    with suppress(Exception):  # it stays unreadable, and whoever next opens it is told why
        found = Entry.of(folder.project())
        entry = entry._replace(created_us=found.created_us, origin=found.origin, repository=found.repository)
        is_at_rest = not has_work(folder) and not (folder.root / layout.STEP).exists()
        entry = found._replace(id=entry.id, idle_since_ns=changed_ns if is_at_rest and is_settled else 0)
    return entry


def _last_change(root: str) -> int:
    """Returns when the project last changed. Steps change its folder; messages and edits change a file in place."""
    try:
        return max(os.stat(f"{root}/{name}").st_ctime_ns for name in (".", layout.INBOX, layout.PROJECT))  # noqa: PTH116
    except OSError:
        return 0
