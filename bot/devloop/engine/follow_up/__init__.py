"""Sees a pull request through to its merge: its CI, its review threads and its moving base."""
