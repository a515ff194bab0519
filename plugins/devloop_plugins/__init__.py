"""Holds the built-in plugins. They import only `devloop.api`."""
