"""Tells the user of the terminal how to save a Message's file."""

from collections.abc import Iterable

from junior.contract import File
from junior_cli import sanitize


def for_files(conversation_id: str, files: Iterable[File] | None) -> list[str]:
    return [
        sanitize.text(f"To save {file.name}: junior conversations save {conversation_id} {file.file_id}")
        for file in files or []
    ]
