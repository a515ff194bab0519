"""Holds the phases that plan, test and ship a version, and their parts."""
