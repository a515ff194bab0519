"""The Node stack writes TypeScript, installs with npm, and tests with Vitest."""

from devloop_plugins.stacks.node.stack import NodeStack

__all__ = ["NodeStack"]
