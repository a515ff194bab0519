"""The three loops. The only writer of a project's state, and the only judge of green."""
