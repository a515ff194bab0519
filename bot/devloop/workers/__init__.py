"""Runs sandbox jobs on other machines, through Temporal.

`remote.py` is the coordinator's side, `worker.py` the other.
"""
