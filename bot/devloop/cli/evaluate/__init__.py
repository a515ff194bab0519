"""`devloop eval` and its report."""
