"""Holds the routes of the REST API. A function's docstring is its text in the OpenAPI description."""
