"""The Python stack installs with uv, and tests with pytest."""

from devloop_plugins.stacks.python.stack import PythonStack

__all__ = ["PythonStack"]
