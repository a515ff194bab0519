"""Agents: what talks to a model."""
