"""Words what DevLoop posts on GitHub."""
