"""The requirements as data, and the checks of the PM's answers."""
