"""Holds programs that run in the sandbox. They need only the standard library."""
