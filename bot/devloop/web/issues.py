"""Finds where people can see the issue that a project came from."""

from contextlib import suppress

from devloop.github.api.link import Link
from devloop.records.state.project import Project


def issue_url(project: Project, api_url: str) -> str | None:
    """Give the address of a project's issue, if it has one. It blocks."""
    with suppress(ValueError):  # a damaged link is the mirror's to report
        if (link := Link.current(project)) and not link.issue_gone:
            return f"{site_of(api_url)}/{link.repo_owner}/{link.repo_name}/issues/{link.issue_number}"
    return None


def site_of(api_url: str) -> str:
    api = api_url.rstrip("/")
    return api.removesuffix("/api/v3") if api.endswith("/api/v3") else api.replace("://api.", "://", 1)
