"""Calls GitHub: credentials, pace, retries, payloads and Markdown."""
