"""In: webhooks to messages. Out: project state to GitHub."""
