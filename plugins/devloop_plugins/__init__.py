"""The built-in plugins. They import only `devloop.api`."""
