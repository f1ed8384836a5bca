"""The lines of an export, to and from bytes."""

import codecs
import functools
import json
from collections.abc import Iterator
from typing import IO, get_args

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from junior.contract import ConversationRecord, ExportHeader, ExportLine, wire
from junior.contract.base import Contract
from junior.errors import Invalid
from junior.store import tables

HEADER = ExportHeader(format="junior-export", version=2)
"""A release that adds a table or a field raises the version, so that older releases refuse its files at once."""

_MAX_MEGABYTES = 128
_MAX_BYTES = _MAX_MEGABYTES * 2**20

NAMES: dict[type[Contract], str] = {
    get_args(field.annotation)[0]: str(field.alias) for field in ExportLine.model_fields.values()
}
_KINDS = {name: kind for kind, name in NAMES.items()}


def dump(value: Contract) -> bytes:
    return f'{{"{NAMES[type(value)]}":{wire.dumps(value)}}}\n'.encode()


def numbered(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. Of one that is too long, only enough is kept for `parse` to refuse it."""
    for number, line in enumerate(iter(lambda: file.readline(_MAX_BYTES + 1), b""), 1):
        rest = line
        while len(rest) > _MAX_BYTES and not rest.endswith(b"\n"):
            rest = file.readline(_MAX_BYTES + 1)
        if line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, line


def parse(line: bytes) -> Contract:
    """The record on a line. Raises `Invalid`, which quotes no value."""
    name, value = _field(line)
    if name not in _KINDS:
        raise Invalid(f"{name[:40]!a} is not a kind of line")
    try:
        record = wire.parse(_KINDS[name], _under_new_names(_KINDS[name], value))
    except ValidationError as error:
        raise Invalid(f"bad {name}: {wire.explain(error)}") from None
    if isinstance(record, ConversationRecord) and record.parent_conversation_id:
        # A file of version 1 has no such field, and marks an advisor only by its id.
        return record.model_copy(update={"advisor": True}) if record.conversation_id.startswith("advisor:") else record
    return record


def _under_new_names(kind: type[Contract], value: object) -> object:
    """Rename the fields that an older file has under their first names, which their columns have kept."""
    if not (isinstance(value, dict) and (renamed := _renamed(kind))):
        return value
    free = {old: new for old, new in renamed.items() if new not in value}
    return {free.get(name, name): field for name, field in value.items()}


@functools.cache
def _renamed(kind: type[Contract]) -> dict[str, str]:
    columns = list(tables.OF_RECORD[kind].columns) if kind in tables.OF_RECORD else []
    return {to_camel(column.name): to_camel(column.key) for column in columns if column.name != column.key}


def check_header(line: bytes) -> None:
    """Raise `Invalid` unless this is a known header. The version comes first, as a newer one may add fields."""
    match _field(line):
        case "header", {"version": int(version)} if version > HEADER.version:
            raise Invalid(f"format version {version} is newer than this Junior's {HEADER.version}: upgrade Junior")
        case "header", _:
            parse(line)
        case _:
            raise Invalid("expected the header of a Junior export")


def _field(line: bytes) -> tuple[str, object]:
    if len(line) > _MAX_BYTES:
        raise Invalid(f"longer than {_MAX_MEGABYTES} MiB")
    try:
        value = json.loads(line.decode("utf-8-sig").rstrip())
    except UnicodeDecodeError:
        raise Invalid("not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise Invalid(f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}") from None
    except (ValueError, RecursionError):
        raise Invalid("a number is too long, or values are nested too deeply") from None
    if not isinstance(value, dict) or len(value) != 1:
        raise Invalid("expected an object with one field, which names the kind of line")
    return value.popitem()
