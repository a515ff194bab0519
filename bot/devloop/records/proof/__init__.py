"""Holds how a repository is tested, what its runs reported, and the verdict on a change."""
