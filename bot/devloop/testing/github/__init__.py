"""Serves a GitHub on loopback, for the demo, the tests and plugin authors."""

from devloop.testing.github.errors import Denied
from devloop.testing.github.local import LocalGitHub
from devloop.testing.github.traffic import Exchange
from devloop.testing.github.world import CheckRun, Comment, Issue, PullRequest, Release, Repo

__all__ = ["CheckRun", "Comment", "Denied", "Exchange", "Issue", "LocalGitHub", "PullRequest", "Release", "Repo"]
