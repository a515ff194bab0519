"""Reads a comment: its commands, its feedback, and the mail that it quotes."""
