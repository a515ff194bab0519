"""Keeps months of uptime from filling the disk or the process."""
