"""Holds what the Python and Node stacks have in common, and what lets a unit of one use a unit of the other."""
