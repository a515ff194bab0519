"""Holds an image that is shown to a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

MAX_IMAGE_BYTES = 3_500_000  # in base64 it is then within 5 MB, the smallest of the providers' limits

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


@dataclass(frozen=True)
class Image:
    name: str  # what the prompt calls it
    content: bytes = field(repr=False)

    @property
    def media_type(self) -> str | None:
        """Tells the type from the bytes, since a file's name may be wrong. None means that models don't read it."""
        return next((kind for kind, start in _SIGNATURES.items() if re.match(start, self.content)), None)

    @property
    def can_be_shown(self) -> bool:
        return self.media_type is not None and len(self.content) <= MAX_IMAGE_BYTES


def without_images(prompt: str, images: Sequence[Image]) -> str:
    """Returns the prompt for a model that is not shown these images, so that it doesn't guess at them."""
    note = f"These images can't be shown to you, so claim nothing about them: {', '.join(i.name for i in images)}"
    return f"{prompt}\n\n{note}" if images else prompt
