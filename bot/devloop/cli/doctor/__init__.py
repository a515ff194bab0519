"""`devloop doctor` and its checks."""
