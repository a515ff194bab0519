"""Speaks to outside agents over the Agent Client Protocol. They run in the sandbox, behind a gateway."""
