"""The rule for Node and TypeScript."""
