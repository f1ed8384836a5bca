"""Stores which layers a workspace has, and which folder may add the next. Change one under its Conversation's lock."""

from collections.abc import Collection
from datetime import timedelta

from junior.contract import WorkspaceRecord
from junior.store.conversations import conversations
from junior.store.db import Session, ids, rows
from junior.store.tables import WorkspaceRow

_UPLOAD_TIME = timedelta(hours=1)
"""How long a worker that has not heard of a purge may still be adding parts."""


def find(session: Session, conversation_id: str) -> WorkspaceRecord | None:
    here = WorkspaceRow.conversation_id == conversation_id
    return rows.find(session, WorkspaceRecord, here, WorkspaceRow.discarded_at.is_(None))


def get_or_create(session: Session, conversation_id: str) -> WorkspaceRecord:
    conversations.lock(session, conversation_id)
    return find(session, conversation_id) or rows.insert(
        session, WorkspaceRecord(workspace_id=ids.new("ws"), conversation_id=conversation_id, layers=[], names=[])
    )


def with_ids(session: Session, workspace_ids: Collection[str]) -> list[WorkspaceRecord]:
    """Those of the workspaces that are still in use."""
    is_wanted = WorkspaceRow.workspace_id.in_(workspace_ids)
    return rows.where(session, WorkspaceRecord, is_wanted, WorkspaceRow.discarded_at.is_(None))


def held_by(session: Session, workspace: WorkspaceRecord, folder_id: str) -> WorkspaceRecord | None:
    """Lock the workspace and read it again. None if it has been discarded, or has moved to another folder."""
    conversations.lock(session, workspace.conversation_id)
    current = find(session, workspace.conversation_id)
    return current if current and current.folder_id == folder_id else None


def layers_in_use(session: Session, conversation_id: str) -> set[str]:
    """The keys of the layers of a Conversation's whole tree, since a child starts on its parent's."""
    of_tree = WorkspaceRow.conversation_id.in_(conversations.tree_ids(session, conversation_id))
    return {layer.key for workspace in rows.where(session, WorkspaceRecord, of_tree) for layer in workspace.layers}


def discard(session: Session, conversation_id: str) -> None:
    """Empty the record. It stays for a while, so that its layers are deleted even if this process dies."""
    if workspace := find(session, conversation_id):
        rows.update(session, workspace, layers=[], names=[], folder_id=None, loss=None, discarded_at=session.now)


def discarded(session: Session) -> list[str]:
    return rows.scalars(session, WorkspaceRow.workspace_id, WorkspaceRow.discarded_at.is_not(None))


def forget(session: Session, workspace_ids: Collection[str]) -> None:
    """Delete the records of discarded workspaces whose layers are gone, once no more can arrive."""
    is_old = WorkspaceRow.discarded_at <= session.now - _UPLOAD_TIME
    rows.delete_where(session, WorkspaceRow, WorkspaceRow.workspace_id.in_(workspace_ids), is_old)
