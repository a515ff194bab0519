"""Holds the phases of a project, one to a module, but for `build`, which has its own package."""
