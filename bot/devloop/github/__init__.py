"""Turns GitHub's webhooks into messages, and shows each project's state on GitHub."""
