"""Holds the design as data, the checks of the Architect's answers, and what other roles are shown of it."""
