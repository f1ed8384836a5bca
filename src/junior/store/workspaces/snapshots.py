"""Keeps the parts of snapshots' layers: in a folder, or in object storage that several machines share.

Every call blocks. A part is stored as `WORKSPACE/LAYER/NUMBER`, and counts only once SQL lists its layer.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from junior.contract import SnapshotLayer
from junior.errors import Invalid
from junior.security import secrets
from junior.settings import Settings
from junior.store.db import ids

if TYPE_CHECKING:
    from obstore.store import ObjectStore


class StorageError(Invalid):
    """The storage is full, out of reach or wrongly set up. What it holds may be sound."""


class DamagedLayer(Invalid):
    """A part of a layer is missing, or is not what was stored."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Snapshots:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.junior_snapshot_url or str(settings.data_folder("snapshots"))
        is_local = "://" not in self._url.removeprefix("file://")
        self.folder = Path(self._url.removeprefix("file://")).expanduser().absolute() if is_local else None
        self.name = ids.keyed("s", f"{socket.gethostname()} {self.folder}" if self.folder else self._url)

    @functools.cached_property
    def _store(self) -> "ObjectStore":
        from obstore import store  # most processes never need it

        if self.folder:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            return store.LocalStore(self.folder)
        return store.from_url(self._url)

    def put(self, key: str, number: int, content: bytes) -> None:
        with _explained():
            self._store.put(f"{key}/{number}", content, use_multipart=False)
            if self.folder:  # so that the commit which lists the part cannot outlast it in a power cut
                part = self.folder / key / str(number)
                for path in (part, *part.parents[:3]):
                    _sync(path)

    def get(self, layer: SnapshotLayer, number: int) -> bytes:
        with _explained():
            try:
                content = bytes(self._store.get(f"{layer.key}/{number}").bytes())
            except FileNotFoundError:
                raise DamagedLayer(f"{layer.key}/{number} is missing from the storage of snapshots") from None
        if digest(content) != layer.digests[number]:
            raise DamagedLayer(f"{layer.key}/{number} is damaged in the storage of snapshots")
        return content

    def has(self, key: str) -> bool:
        """Whether any part of a layer is here."""
        with _explained():
            return bool(self._store.list_with_delimiter(key)["objects"])

    def layer_keys(self, workspace_id: str) -> set[str]:
        """The layers that a workspace has stored, whether or not SQL lists them."""
        with _explained():
            return set(self._store.list_with_delimiter(workspace_id)["common_prefixes"])

    def delete(self, prefix: str) -> None:
        """Delete a layer by its key, or all that a workspace has stored by its id."""
        with _explained():
            if self.folder:  # a listing would miss the half-written files of a worker that was killed
                with contextlib.suppress(FileNotFoundError):
                    shutil.rmtree(self.folder / prefix)
            else:
                for found in self._store.list(prefix):
                    self._store.delete([each["path"] for each in found])


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        cause = secrets.redact(str(error).partition("\n")[0])
        raise StorageError(f"The storage of snapshots (JUNIOR_SNAPSHOT_URL) failed: {cause}") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
