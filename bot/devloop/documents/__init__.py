"""Renders DevLoop's documents from records, in pure functions from data to files."""
