"""Holds the program that makes the requests of cases. It runs in the sandbox, and imports nothing of DevLoop."""
