"""Defines what a project stores of itself: its state, its units, its bugs and what it has shipped."""
