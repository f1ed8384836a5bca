"""A workspace enters a sandbox as a tar archive, and leaves as one. Neither is ever unpacked on the host."""

import io
import itertools
import posixpath
import tarfile
from collections.abc import Mapping

from junior.agent.tool import ToolError
from junior.store.conversations.workspaces import MOST_BYTES, MOST_ENTRIES, ROOT, TOO_LARGE, Entry

COMMAND = "/run/command"
_STATUS = "/run/status"

MAX_ARCHIVE_BYTES = MOST_BYTES + MOST_ENTRIES * 4096
"""The size of a full workspace, counting the headers of an archive or the pages of a file system."""

_TYPES = {"file": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}


def pack(entries: Mapping[str, tuple[Entry, float]]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for path, (entry, modified) in sorted(entries.items()):
            member = tarfile.TarInfo(path.removeprefix("/"))
            member.type, member.mode, member.mtime = _TYPES[entry.kind], entry.mode, modified
            if entry.kind == "link":
                member.linkname = entry.content.decode(errors="surrogateescape")
            else:
                member.size = len(entry.content)
            archive.addfile(member, io.BytesIO(entry.content))
    return packed.getvalue()


def unpack(packed: bytes) -> tuple[dict[str, Entry], int]:
    """Read the workspace and the command's exit status. The status comes last, which proves the archive complete.

    The command could have written any of these bytes. Raises `ToolError`.
    """
    entries: dict[str, Entry] = {}
    room = MOST_BYTES
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:", encoding="utf-8") as archive:
            for member in itertools.islice(archive, MOST_ENTRIES + 2):
                path = posixpath.normpath(f"/{member.name}")
                if path == _STATUS:
                    return entries, int(_content(archive, member, 8))
                parent = posixpath.dirname(path)
                is_inside = parent == ROOT or (parent in entries and entries[parent].kind == "folder")
                if is_inside and path not in entries and (entry := _read_entry(archive, member, entries, room)):
                    entries[path] = entry
                    room -= len(entry.content)
            if archive.next():
                raise ToolError(TOO_LARGE)
    except (tarfile.TarError, ValueError, RecursionError):
        pass
    raise ToolError("The sandbox ended before its workspace could be read.")


def _read_entry(
    archive: tarfile.TarFile, member: tarfile.TarInfo, earlier: Mapping[str, Entry], room: int
) -> Entry | None:
    """Convert a member to an entry that its owner can read. Pipes and devices are dropped, and hard links copied."""
    if member.isdir():
        return Entry("folder", member.mode & 0o777 | 0o500)
    if member.issym():
        return Entry("link", 0o777, member.linkname.encode(errors="surrogateescape"))
    if member.islnk():
        return earlier.get(f"/{member.linkname}")
    return Entry("file", member.mode & 0o777 | 0o400, _content(archive, member, room)) if member.isfile() else None


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo, room: int) -> bytes:
    if not 0 <= member.size <= room:
        raise ToolError(TOO_LARGE)
    file = archive.extractfile(member) if member.isfile() else None
    return file.read() if file else b""
