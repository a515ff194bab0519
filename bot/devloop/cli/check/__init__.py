"""Implements `devloop check`, which finds a repository's baseline and judges a change to it, with no model."""
