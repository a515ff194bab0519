"""Holds the records of a change to an existing repository: its plan, state, tasks and proof."""
