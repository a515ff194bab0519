"""Serves the webhook, the REST API, the event streams and the dashboard."""
