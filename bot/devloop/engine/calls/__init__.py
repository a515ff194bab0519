"""Calls a role, within the budgets, and stores what it answered."""
