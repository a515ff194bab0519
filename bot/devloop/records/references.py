"""Holds what people's words point to: other issues, files and images."""

from typing import Literal

from pydantic import Field

from devloop.records.base import Record


class Reference(Record):
    """Holds one thing as it was when the words arrived. It is material for the PM, and binds nobody."""

    kind: Literal["issue", "file", "image", "comments"]
    name: str  # as the words have it: `#12`, a path or an address
    text: str = ""
    digest: str = ""  # of an image's bytes, which are kept in a file of their own
    content: bytes = Field(default=b"", exclude=True, repr=False)  # those bytes, until they are delivered
    unread: str = ""  # why it was not read, or not whole
