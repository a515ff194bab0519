"""Keeps the product's commits in an object store, and makes trees of them for sandboxes to work in."""
