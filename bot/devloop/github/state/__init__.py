"""Holds what the GitHub side knows and stores about a project."""
