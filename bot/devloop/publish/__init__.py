"""Carries a project to another git repository, and people's commits back. It knows git, and no forge."""
