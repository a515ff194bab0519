"""Proves that a change works, by test reports, a baseline and a verdict."""
