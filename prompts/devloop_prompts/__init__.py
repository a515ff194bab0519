"""One Markdown file per role and mode."""
