"""Integration cases, and whether a reply matches one."""
