"""Registers the six roles."""

from typing import Any

from devloop.api import Role, hookimpl
from devloop_plugins.roles.architect import Architect
from devloop_plugins.roles.bug_triager import BugTriager
from devloop_plugins.roles.coder import Coder
from devloop_plugins.roles.integrator import Integrator
from devloop_plugins.roles.pm import ProductManager
from devloop_plugins.roles.tester import Tester


@hookimpl
def devloop_roles() -> list[Role[Any]]:
    return [ProductManager(), Architect(), Coder(), Tester(), Integrator(), BugTriager()]
