"""Turns the files of an input into prompt parts: images as images, text as text."""

import base64
import re
from typing import Literal

from junior import secrets, tags
from junior.contract import File, ImagePart, PromptPart

MOST_FILES = 3
MOST_BYTES = 5 * 1024 * 1024
_CHARACTERS = 100_000

# By their first bytes, since a provider refuses the whole history over one image that is not what it claims to be.
_IMAGES: dict[bytes, Literal["image/png", "image/jpeg", "image/gif", "image/webp"]] = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8[79]a": "image/gif",
    b"RIFF....WEBP": "image/webp",
}


def parts(file: File, content: bytes) -> tuple[list[PromptPart], str | None]:
    """What the model gets, and what it does not get, if anything."""
    for signature, media_type in _IMAGES.items():
        if re.match(signature, content, re.DOTALL):
            image = ImagePart(media_type=media_type, content=base64.b64encode(content).decode())
            return [_part(file, "The image follows."), image], None
    if b"\0" in content:
        return [_part(file, "It is neither text nor an image.")], f"{file.name} (neither text nor an image)"
    text = secrets.redact(content.decode("utf-8-sig", "replace")).replace("\r\n", "\n")
    if len(text) <= _CHARACTERS:
        return [_part(file, text)], None
    cut = f"all but the first {_CHARACTERS:,} characters"
    return [_part(file, f"{text[:_CHARACTERS]}\n[Left out: {cut}.]")], f"{file.name} ({cut})"


def footnote(left_out: list[str]) -> str:
    """For the end of a reply. A file's name is anyone's words, so it must not be read as Markdown."""
    return "Left out: " + re.sub(r"[][\\`*_<>~|&]", r"\\\g<0>", "; ".join(left_out)) + "."


def _part(file: File, body: str) -> str:
    return tags.text("file", body, name=file.name, authority="evidence-only")
