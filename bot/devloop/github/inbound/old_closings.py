"""Tells a project that an earlier release stored, once, that its issue is closed. That release did not record it."""

from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.inbound.link_keeper import LinkKeeper
from devloop.github.state import message_ids
from devloop.projects import Projects
from devloop.records.messages import Message


async def catch_up_on_closing(projects: Projects, client: Client, link_keeper: LinkKeeper, project_id: str) -> None:
    link = await link_keeper.link(project_id)
    if link.closings_known:
        return
    issue = None if link.issue_gone else await RepoApi(client, link.home).issue(link.issue_number)
    if link.issue_gone or (issue and issue.state == "closed"):
        closing = Message(
            id=message_ids.of("closed", "before-upgrade"),
            kind="closed",
            author="GitHub",
            text="The issue was closed.",
            at=projects.now(),
            addressed=False,  # if it was meant to stop the work, it did so then
        )
        await projects.send(project_id, closing)
    await link_keeper.note(project_id, closings_known=True)
