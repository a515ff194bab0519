"""Holds the phases, which `table.py` lists, and their parts."""
