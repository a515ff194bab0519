"""Holds `devloop doctor` and its checks."""
