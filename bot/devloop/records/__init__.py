"""Defines the records, the state machines and the unit graph. Nothing here does I/O."""
