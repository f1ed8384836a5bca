"""Removes the content of a Conversation tree. Call `Database.scrub` after the commit."""

import sqlalchemy as sa

from junior.store import audit
from junior.store.conversations import conversations
from junior.store.db import Session, formats, rows
from junior.store.edits import blanking, citations, quote_backfill
from junior.store.people import memories
from junior.store.retention.rules import RULES, Deleted, Scrubbed
from junior.store.tables import GithubInboxRow, SlackInboxRow


def tree(session: Session, conversation_id: str, *, erasing: bool = False) -> None:
    """Purge a Conversation's tree. Its work is cancelled, and can write nothing more. Raises `NewerRecord`."""
    formats.require_purgeable(session)
    root = conversations.root(session, conversations.lock(session, conversation_id))
    ids = conversations.tree_ids(session, root.conversation_id)
    if erasing:
        quote_backfill.finish(session)
    lost = blanking.quotable_words(session, root) if erasing else set()
    for kind, rule in RULES.items():  # all deleting comes first, so that no Turn which ends has anything to pass on
        if isinstance(rule, Deleted):
            table = rows.table(kind)
            if rule.owner:
                owners = rows.table(rule.owner)
                [key] = owners.primary_key
                is_in_tree = table.c[key.name].in_(sa.select(key).where(owners.c.conversation_id.in_(ids)))
            else:
                is_in_tree = table.c.conversation_id.in_(ids)
            session.connection.execute(table.delete().where(is_in_tree))
    for rule in RULES.values():
        if isinstance(rule, Scrubbed):
            for member_id in ids:
                rule.scrub(session, member_id, root.visibility == "public" and not erasing)
    if erasing:
        blanking.in_citations(session, root.conversation_id, citations.ERASED, lost)
    else:  # something public expires every day, and that is not worth a long Conversation's summary
        is_private = root.visibility != "public"
        citations.withdraw(session, root.conversation_id, citations.EXPIRED, drop_summaries=is_private)


def erase(session: Session, conversation_id: str, actor_id: str | None = None) -> None:
    """Purge a tree, and what retention would leave: its memories, and the messages that are not admitted yet."""
    root = conversations.root(session, conversations.get(session, conversation_id))
    lane = root.thread_key or root.conversation_id
    for inbox in (SlackInboxRow, GithubInboxRow):
        rows.delete_where(session, inbox, inbox.lane == lane)
    tree(session, conversation_id, erasing=True)
    memories.erase(session, root.conversation_id)  # under the tree's lock, so that no Run is adding one
    audit.add(session, "conversation.erased", actor_id, conversation_id=root.conversation_id)
