"""`devloop check` finds a repository's baseline, and the verdict on a change to it, with no model."""
