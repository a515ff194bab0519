"""Gives an install its only way out: the operator's registries, through a proxy that holds their credentials."""
