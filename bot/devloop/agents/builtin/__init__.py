"""Holds the built-in agent, which runs in the bot's own process."""
