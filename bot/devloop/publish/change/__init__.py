"""Publishes a project. Its commits share the repository's history, so they are pushed as they are."""
