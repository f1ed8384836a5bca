"""Reads a text file a page at a time, and edits one. The model sees every line ending as LF."""

import io
from collections.abc import Sequence
from typing import BinaryIO

from pydantic import BaseModel, ConfigDict

from junior.agent.tool import ToolError
from junior.contract.base import encodable
from junior.security import secrets

MAX_EDITED_BYTES = 64 * 2**20
TOO_LARGE = f"editFile takes files of up to {MAX_EDITED_BYTES >> 20} MiB. Use bash."

_PAGE_CHARACTERS = 30_000
_LOOKAHEAD_CHARACTERS = 10_000
"""Read past the page, so that its end cannot halve a secret before that is redacted."""


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    old: str
    new: str
    all: bool = False


def page(file: BinaryIO, line: int) -> str:
    with io.TextIOWrapper(file, "utf-8-sig", "replace", newline="\n") as text:
        skipped = 0
        while skipped < line - 1 and (piece := text.readline(2**20)):
            skipped += piece.endswith("\n")
        rest = text.read(2 * _PAGE_CHARACTERS + _LOOKAHEAD_CHARACTERS)
    if "\0" in rest:
        raise ToolError("That file is not text. Use bash.")
    if not rest:
        return f"The file ends before line {line}." if line > 1 else "The file is empty."
    if len(rest := secrets.redact(rest).replace("\r\n", "\n")) <= _PAGE_CHARACTERS:
        return rest
    shown, ending, start = rest[:_PAGE_CHARACTERS].rpartition("\n")
    if not ending:
        return f"{start}\n[Cut: line {line} is longer than this. Use bash for the rest of it.]"
    following = line + shown.count("\n") + 1
    return f"{shown}\n[Cut: read on from line {following}.]"


def edited(content: bytes, edits: Sequence[Edit]) -> bytes:
    """Make the edits in order. A file with CRLF keeps it."""
    has_crlf = b"\r\n" in content and content.count(b"\n") == content.count(b"\r\n")
    for number, edit in enumerate(edits, 1):
        old, new = encodable(edit.old).encode(), encodable(edit.new).encode()
        if has_crlf:
            old, new = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new))
        count = content.count(old) if old else 0
        if count != 1 and not (count and edit.all):
            which = f" in edit {number}" if len(edits) > 1 else ""
            raise ToolError(
                f"`old`{which} must occur just once in the file, and it occurs {count} times. Nothing was changed."
            )
        if len(content) + count * (len(new) - len(old)) > MAX_EDITED_BYTES:
            raise ToolError(TOO_LARGE)
        content = content.replace(old, new)
    return content
