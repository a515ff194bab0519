"""Runs the three loops. It is the only writer of a project's state, and the only judge of green."""
