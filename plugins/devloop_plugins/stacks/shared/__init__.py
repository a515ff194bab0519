"""Holds what the stacks have in common: templates, the files that every repository has, and the front end."""
