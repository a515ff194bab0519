"""Proof that a change works: reports, the baseline, and the verdict."""
