"""Offers a local GitHub and stand-in models, for the demo, the tests and plugin authors."""
