"""Gives the phases the product: its commits and verdicts, generated files, locks and cases."""
