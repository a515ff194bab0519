"""Has reviewers try to break a green version, checks what they claim, and gets what is confirmed repaired."""
