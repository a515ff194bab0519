"""Writes file sizes for people."""

UNITS = ["B", "KiB", "MiB", "GiB", "TiB"]


def format_size(count):
    """Returns a number of bytes in the largest unit that leaves at least 1."""
    unit = 0
    while round(count, 1) >= 1024 and unit < len(UNITS) - 1:
        count /= 1024
        unit += 1
    return f"{count:.1f} {UNITS[unit]}" if unit else f"{count} B"
