"""Turns webhooks into new projects, and into messages for existing ones."""
