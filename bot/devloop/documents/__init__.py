"""The documents that DevLoop renders from records: pure functions from data to files."""
