"""The Python stack: uv to install, pytest to test."""

from collections.abc import Sequence

from devloop.api import Stack, hookimpl
from devloop_plugins.stacks.python.stack import PythonStack

__all__ = ["PythonStack", "devloop_stacks"]


@hookimpl
def devloop_stacks() -> Sequence[Stack]:
    return [PythonStack()]
