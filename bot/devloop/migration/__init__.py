"""Turns projects of format 1 into format 2. No other package knows how format 1 was laid out."""
