"""Makes the moves of a change's units: their drafts, Coder, Tester and verdict."""
