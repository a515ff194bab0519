"""Finds a repository's recipe, installs it once, and runs its commands in the sandbox."""
