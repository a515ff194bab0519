"""Holds programs that recipes call in the sandbox. Each is one file, and uses only the standard library."""
