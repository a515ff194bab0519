"""Starts and tests the units. `./run` and `./test` call this; it needs nothing but Python, and pytest to test."""
