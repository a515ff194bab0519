"""Serves the REST endpoints."""
