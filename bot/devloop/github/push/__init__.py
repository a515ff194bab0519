"""Pushes a project's commits, and keeps its pull request."""
