"""Renders the PRD."""
