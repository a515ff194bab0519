"""Holds the requirements as data, and the checks of the PM's answers."""
