"""Workspaces and jobs: everything that runs generated code."""
