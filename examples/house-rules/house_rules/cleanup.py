"""A clean-up hook: each night, names the projects that wait for a person."""

import logging

from devloop.api import Cleanup, Snapshot, hookimpl


class Reminder:
    name = "reminder"

    async def clean_up(self, snapshot: Snapshot) -> None:
        if snapshot.stop:
            logging.getLogger(__name__).warning("%s still waits. %s", snapshot.project.id, snapshot.stop.headline)


@hookimpl
def devloop_cleanups() -> list[Cleanup]:
    return [Reminder()]
