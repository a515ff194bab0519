"""The Node stack: npm to install, `node --test` to test."""

from devloop_plugins.stacks.node.stack import NodeStack

__all__ = ["NodeStack"]
