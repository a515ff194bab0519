"""The six roles."""
