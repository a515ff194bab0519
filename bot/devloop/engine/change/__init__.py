"""Holds the phases of a change to an existing repository. `phases.py` lists them."""
