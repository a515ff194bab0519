"""`devloop setup`, which registers the GitHub App."""
