"""Runs the unit loop (L1), in which each unit is coded, tested and tried again."""
