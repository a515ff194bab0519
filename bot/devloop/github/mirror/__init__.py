"""Keeps comments, labels, bug issues and releases in step with a project."""
