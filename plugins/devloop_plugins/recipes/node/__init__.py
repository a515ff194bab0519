"""Holds the rule for Node and TypeScript."""
