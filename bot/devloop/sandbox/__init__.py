"""Runs all generated code, in workspaces and jobs."""
