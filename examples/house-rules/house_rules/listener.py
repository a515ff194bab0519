"""A listener: logs each version that ships."""

import logging

from devloop.api import Event, Listener, hookimpl


class Announcer:
    name = "announcer"

    async def on_event(self, event: Event) -> None:
        if event.name == "project.shipped":
            logging.getLogger(__name__).warning("%s shipped %s", event.project_id, event.data["tag"])


@hookimpl
def devloop_listeners() -> list[Listener]:
    return [Announcer()]
