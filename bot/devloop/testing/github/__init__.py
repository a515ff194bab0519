"""A GitHub on loopback, for the demo, the tests and plugin authors."""

from devloop.testing.github.local import LocalGitHub
from devloop.testing.github.world import Comment, Issue, Repo

__all__ = ["Comment", "Issue", "LocalGitHub", "Repo"]
