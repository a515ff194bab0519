"""Holds everything that talks to a model."""
