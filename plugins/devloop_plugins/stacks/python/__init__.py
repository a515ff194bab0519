"""The Python stack: uv to install, pytest to test."""

from devloop_plugins.stacks.python.stack import PythonStack

__all__ = ["PythonStack"]
