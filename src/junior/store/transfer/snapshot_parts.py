"""Carries the parts of workspaces' snapshots through an export, one line each, after the records that list them."""

import base64
from collections.abc import Iterator

from junior.contract import ExportSnapshotPart, SnapshotLayer, WorkspaceRecord
from junior.errors import Invalid
from junior.store.db import Database
from junior.store.workspaces import records, snapshots
from junior.store.workspaces.snapshots import Snapshots


def of_layer(store: Snapshots, workspace: WorkspaceRecord, layer: SnapshotLayer) -> Iterator[ExportSnapshotPart]:
    """Raises `Invalid`."""
    for number in range(len(layer.digests)):
        content = base64.b64encode(store.get(layer, number)).decode()
        yield ExportSnapshotPart(workspace_id=workspace.workspace_id, key=layer.key, number=number, content=content)


def restore(database: Database, store: Snapshots, part: ExportSnapshotPart) -> None:
    """Store a part, if a workspace here lists it. So nothing that was purged comes back. Raises `Invalid`."""
    found = database.transact(records.with_ids, [part.workspace_id])
    for layer in (layer for workspace in found for layer in workspace.layers if layer.key == part.key):
        try:
            content = base64.b64decode(part.content)
        except ValueError:
            content = b""
        if [snapshots.digest(content)] != layer.digests[part.number : part.number + 1]:
            raise Invalid(f"this part of the workspace of {found[0].conversation_id} is damaged")
        store.put(part.key, part.number, content)
