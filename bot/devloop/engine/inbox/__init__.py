"""Reads what people said to a project, and carries out their commands."""
