"""Stacks: how a language installs, starts and is tested."""
