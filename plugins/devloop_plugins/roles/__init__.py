"""Registers the built-in roles."""

from typing import Any

from devloop.api import Reviewer, Role, hookimpl
from devloop_plugins.roles.architect import Architect
from devloop_plugins.roles.bug_triager import BugTriager
from devloop_plugins.roles.coder import Coder
from devloop_plugins.roles.integrator import Integrator
from devloop_plugins.roles.pm import ProductManager
from devloop_plugins.roles.reviewer import CodeReviewer
from devloop_plugins.roles.tester import Tester


@hookimpl
def devloop_roles() -> list[Role[Any]]:
    return [ProductManager(), Architect(), Coder(), Tester(), Integrator(), BugTriager()]


@hookimpl
def devloop_reviewers() -> list[Reviewer]:
    return [CodeReviewer()]
