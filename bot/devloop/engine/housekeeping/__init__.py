"""P-4 and P-6: what keeps months of uptime from filling the disk or the process."""
