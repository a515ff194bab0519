"""A change to an existing repository: its plan, its state, its roles' tasks, and what a version of it proved."""
