"""Starts a release as its user would get it, and plays cases on it."""
