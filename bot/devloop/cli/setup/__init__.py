"""`devloop setup` registers the GitHub App."""
