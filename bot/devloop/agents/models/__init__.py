"""Holds what both back ends know of models: choosing one, reaching it, its failures and its cost."""
