"""Records, state machines and the unit graph. No I/O."""
