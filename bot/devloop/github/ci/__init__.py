"""Watches the repository's own CI on a pull request, and tells its project how it ended."""
