"""Holds the state that all the parts share. Each change is saved, and announced as GitHub would."""

import asyncio
from collections import defaultdict
from pathlib import Path

from devloop.testing.github.credentials import Credentials
from devloop.testing.github.shapes import Shapes, identity
from devloop.testing.github.webhooks import Webhooks
from devloop.testing.github.world import Clock, Repo, World


class Forge:
    def __init__(self, folder: Path, clock: Clock, api_prefix: str, page_size: int) -> None:
        self.folder = folder
        self.clock = clock
        self.page_size = page_size
        self._file = folder / "world.json"
        self.world = World.model_validate_json(self._file.read_bytes()) if self._file.exists() else World()
        self.shapes = Shapes(self.world, api_prefix)
        self.credentials = Credentials(self.world, clock)
        self.webhooks = Webhooks(folder / "deliveries.ndjson", clock)
        self.webhooks.list_as_failed(self.world.unsent)
        self.ref_locks: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)  # by repository

    def save(self) -> None:
        """Saves the state with the unsent webhooks, so that a kill never parts a change from the news of it."""
        self.world.unsent = self.webhooks.unsent
        draft = self._file.with_suffix(".new")
        draft.write_bytes(self.world.model_dump_json().encode())
        draft.replace(self._file)

    def git_dir(self, repo: Repo) -> Path:
        return self.folder / f"{repo.id}.git"

    def announce(self, event: str, repo: Repo, by: str, **payload: object) -> None:
        """Sends the App a webhook, if it is installed there and has subscribed."""
        installation = self.world.installations.get(repo.owner)
        setting = {"repository": self.shapes.repo(repo), "sender": self.shapes.user(by)}
        if installation and not installation.suspended_at and event in self.world.app.events:
            self.webhooks.announce(event, {**payload, **setting, "installation": identity("IN", installation.id)})
        self.save()
