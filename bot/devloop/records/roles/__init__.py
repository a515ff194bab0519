"""Defines what roles are given and answer, and what is kept of their calls."""
