"""Builds tasks with DevLoop and with one agent alone, and scores both by tests that neither saw."""
