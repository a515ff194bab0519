"""Holds `devloop eval` and its report."""
