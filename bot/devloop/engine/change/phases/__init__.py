"""Holds the phases of a change, which `table.py` lists, and the parts of `prepare`."""
