"""Reads an export as batches, each of which is stored whole or not at all: a Conversation tree, or one other record."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from junior.contract import ConversationRecord, ExportEnd, ExportHeader, ExportSnapshotPart, ExportTreeEnd
from junior.contract.base import Contract
from junior.errors import Invalid
from junior.store.db import rows
from junior.store.transfer import lines
from junior.store.transfer.layout import LAYOUT

BYTES_IN_MEMORY = 2**19


class Entry(NamedTuple):
    line: int
    record: Contract


class Fault(NamedTuple):
    line: int
    cause: str
    root_id: str | None = None
    """The tree that is left out because of this fault."""

    def __str__(self) -> str:
        left_out = f" The tree of {self.root_id} is left out." if self.root_id else ""
        return f"line {self.line}: {self.cause}.{left_out}"


@dataclass
class Batch:
    in_memory: list[Entry] = field(default_factory=list)
    overflow: IO[bytes] | None = None
    """The lines of a large tree that follow those in `in_memory`."""
    records: int = 0
    size: int = 0

    @property
    def root(self) -> ConversationRecord | None:
        first = self.in_memory[0].record
        return first if isinstance(first, ConversationRecord) else None

    def add(self, entry: Entry, line: bytes) -> "Batch":
        if self.size < BYTES_IN_MEMORY:
            self.in_memory.append(entry)
        else:
            self.overflow = self.overflow or tempfile.TemporaryFile()  # noqa: SIM115
            self.overflow.write(b"%d %b\n" % (entry.line, line.rstrip()))
        self.records += 1
        self.size += len(line)
        return self

    def __iter__(self) -> Iterator[Entry]:
        yield from self.in_memory
        if self.overflow:
            self.overflow.seek(0)
            for number, _, line in (kept.partition(b" ") for kept in self.overflow):
                yield Entry(int(number), lines.parse(line))

    def close(self) -> None:
        if self.overflow:
            self.overflow.close()


@dataclass
class _Tree:
    """A tree whose end has yet to be read. It has no `root_id` if its first line was bad."""

    root_id: str | None
    members: set[str] = field(default_factory=set)
    batch: Batch = field(default_factory=Batch)
    is_valid: bool = True

    def fail(self, line: int, cause: str) -> Fault:
        self.is_valid = False
        self.batch.close()
        return Fault(line, cause, self.root_id)

    def add(self, entry: Entry, line: bytes) -> Iterator[Fault]:
        if not self.is_valid:
            return
        record = entry.record
        if isinstance(record, ConversationRecord) and record.parent_conversation_id in (None, self.root_id):
            self.members.add(record.conversation_id)
        if vars(record).get("conversation_id", self.root_id) in self.members:
            self.batch.add(entry, line)
        else:
            yield self.fail(entry.line, f"this {lines.NAMES[type(record)]} belongs to another tree")


def read(numbered: Iterator[tuple[int, bytes]]) -> Iterator[Batch | Fault]:
    """Make batches of the lines after the header. The caller closes each batch."""
    tree: _Tree | None = None
    number, record = 1, None
    follows_fault = False
    for number, line in numbered:
        try:
            record = lines.parse(line)
            if isinstance(record, ExportHeader):  # of a second export, joined to the first
                lines.check_header(line)
        except Invalid as error:
            yield tree.fail(number, str(error)) if tree else Fault(number, str(error))
            follows_fault = True
            continue
        is_root = isinstance(record, ConversationRecord) and not record.parent_conversation_id
        if tree and (is_root or isinstance(record, ExportHeader | ExportEnd)):
            if tree.is_valid:
                yield tree.fail(number, "expected the `treeEnd` of the tree before this line")
            tree = None
        if is_root:
            tree = _Tree(vars(record)["conversation_id"])
        match record:
            case ExportEnd(complete=False):
                yield Fault(number, "the export left out what had a corrupt row, so this is not all of the data")
            case ExportHeader() | ExportEnd():
                pass
            case ExportTreeEnd(records=expected):
                if tree and tree.is_valid:
                    miscount = f"the tree should have {expected} records, and has {tree.batch.records}"
                    yield tree.batch if tree.batch.records == expected else tree.fail(number, miscount)
                tree = None
            case _ if isinstance(record, ExportSnapshotPart) or rows.table(type(record)) not in LAYOUT.trees:
                yield Batch().add(Entry(number, record), line)
            case _ if tree is None:
                fields = vars(record)
                tree = _Tree(fields.get("parent_conversation_id") or fields.get("conversation_id"))
                yield tree.fail(number, "its root Conversation is " + ("bad" if follows_fault else "missing"))
            case _:
                yield from tree.add(Entry(number, record), line)
        follows_fault = False
    if not isinstance(record, ExportEnd):
        cause = "the file stops here, without its `end` line"
        yield tree.fail(number, cause) if tree else Fault(number, cause)
