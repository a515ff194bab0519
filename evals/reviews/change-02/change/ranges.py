"""Reads page selections, as in a print dialogue."""


def parse_ranges(text):
    """Returns the pages that a text such as "1-3,7" selects, in order and each once."""
    pages = set()
    for part in text.split(","):
        start, dash, end = part.partition("-")
        first, last = int(start), int(end if dash else start)
        if first < 1:
            raise ValueError("pages are counted from 1")
        if last < first:
            raise ValueError(f"the range {part.strip()} ends before it begins")
        pages.update(range(first, last + 1))
    return sorted(pages)
