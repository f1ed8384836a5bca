"""Writes and applies a snapshot's layers. A layer is a tar archive, cut into parts that are each compressed by zstd.

As in overlayfs, a character device stands for a path that was removed. Every call blocks.
"""

import contextlib
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO, cast

import zstandard

from junior.contract import SnapshotLayer
from junior.sandbox.workspaces.disk import Tree
from junior.store.db import ids
from junior.store.workspaces import snapshots
from junior.store.workspaces.snapshots import DamagedLayer, Snapshots, StorageError

STORED_PREFIXES = ("/workspace/", "/home/")

_PART_BYTES = 8 * 2**20
_BUFFER_BYTES = 2**16


def write(
    store: Snapshots, workspace_id: str, tree: Tree, changed: Iterable[str], removed: Iterable[str]
) -> SnapshotLayer:
    """Store a layer. If that fails, nothing of it stays."""
    upload = _Upload(store, f"{workspace_id}/{ids.new('y')}")
    try:
        with tarfile.TarFile(
            fileobj=cast(IO[bytes], upload), mode="w", format=tarfile.GNU_FORMAT, copybufsize=_BUFFER_BYTES
        ) as archive:
            for path in removed:
                member = tarfile.TarInfo(path.removeprefix("/"))
                member.type = tarfile.CHRTYPE
                archive.addfile(member)
            for path in changed:
                _add(archive, tree, path)
        upload.store_part()
    except BaseException:
        with contextlib.suppress(StorageError):
            store.delete(upload.key)
        raise
    return SnapshotLayer(
        key=upload.key, storage=store.name, digests=upload.digests, size=upload.size, created_at=datetime.now(UTC)
    )


def apply(store: Snapshots, layer: SnapshotLayer, tree: Tree) -> None:
    """Make a layer's changes. Raises `DamagedLayer`, perhaps after making some of them."""
    try:
        with tarfile.open(
            fileobj=cast(IO[bytes], _Download(store, layer)), mode="r|", bufsize=_BUFFER_BYTES
        ) as archive:
            for member in archive:
                _extract(archive, member, tree)
    except (tarfile.TarError, zstandard.ZstdError, NotADirectoryError) as error:
        raise DamagedLayer(f"{layer.key} is no archive ({error})") from None


def _add(archive: tarfile.TarFile, tree: Tree, path: str) -> None:
    found = cast(os.stat_result, tree.stat(path))
    member = tarfile.TarInfo(path.removeprefix("/"))
    member.mode, member.mtime = found.st_mode & 0o777, int(found.st_mtime)
    if stat.S_ISREG(found.st_mode):
        member.size = found.st_size
        with tree.open(path) as file:
            archive.addfile(member, file)
        return
    if stat.S_ISLNK(found.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, tree.read_link(path)
    else:
        member.type = tarfile.DIRTYPE
    archive.addfile(member)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, tree: Tree) -> None:
    path = f"/{member.name}"
    if not path.startswith(STORED_PREFIXES) or {"", ".", ".."} & {*path.split("/")[1:]}:
        raise tarfile.TarError(f"{path!a:.100} is outside the workspace")
    earlier = tree.stat(path)
    if earlier and not (member.isdir() and stat.S_ISDIR(earlier.st_mode)):
        tree.remove(path)
    if member.isdir():
        tree.make_folder(path, member.mode)
    elif member.issym():
        tree.make_link(path, member.linkname)
    elif member.isfile():
        tree.write(path, cast(IO[bytes], archive.extractfile(member)), member.mode, member.mtime)


class _Upload:
    """A file to write, which holds one part in memory at a time."""

    def __init__(self, store: Snapshots, key: str) -> None:
        self.key, self.size = key, 0
        self.digests: list[str] = []
        self._store, self._part = store, bytearray()

    def tell(self) -> int:
        return self.size

    def write(self, data: bytes) -> None:
        self._part += data
        self.size += len(data)
        if len(self._part) >= _PART_BYTES:
            self.store_part()

    def store_part(self) -> None:
        content = zstandard.compress(self._part, 1)
        self._store.put(self.key, len(self.digests), content)
        self.digests.append(snapshots.digest(content))
        self._part.clear()


class _Download:
    """A file to read, which checks each part before it gives any of it."""

    def __init__(self, store: Snapshots, layer: SnapshotLayer) -> None:
        parts = (store.get(layer, number) for number in range(len(layer.digests)))
        self._parts: Iterator[zstandard.ZstdDecompressionReader] = map(
            zstandard.ZstdDecompressor().stream_reader, parts
        )
        self._part = next(self._parts, None)

    def read(self, size: int) -> bytes:
        while self._part:
            if data := self._part.read(size):
                return data
            self._part = next(self._parts, None)
        return b""
