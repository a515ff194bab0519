"""The Node stack installs with npm, and tests with `node --test`."""

from devloop_plugins.stacks.node.stack import NodeStack

__all__ = ["NodeStack"]
