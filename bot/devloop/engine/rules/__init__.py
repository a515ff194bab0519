"""Holds the decisions and state changes that the phases share."""
