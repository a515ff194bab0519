"""Holds the stacks, which know how a language installs, starts and is tested."""

from collections.abc import Sequence

from devloop.api import Stack, hookimpl
from devloop_plugins.stacks.go import GoStack
from devloop_plugins.stacks.node import NodeStack
from devloop_plugins.stacks.python import PythonStack


@hookimpl
def devloop_stacks() -> Sequence[Stack]:
    return [PythonStack(), NodeStack(), GoStack()]
