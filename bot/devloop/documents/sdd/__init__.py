"""Renders the design."""
