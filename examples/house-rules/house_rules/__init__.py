"""An example of each of DevLoop's hooks, one to a module."""
