"""Tells the model which channel it is in. The part joins the history with an input, and again only when it changes.

So the system prompt is the same in every channel, and a new topic leaves the bytes before it as they were.
"""

from junior import locations
from junior.contract import ChannelTopicRecord, ConversationRecord
from junior.policy import rules
from junior.security import secrets
from junior.store import former_channel_ids
from junior.store.conversations import conversations, steps
from junior.store.db import Session, rows
from junior.text import tags


def parts(session: Session, conversation_id: str) -> list[str]:
    conversation = conversations.lock(session, conversation_id)
    part = _write(session, conversations.root(session, conversation))
    if part is None or steps.part_digest(part) == conversation.channel_digest:
        return []
    conversations.change(session, conversation_id, channel_digest=steps.part_digest(part))
    return [part]


def guidance(session: Session, root: ConversationRecord) -> str | None:
    if issue := locations.on_github(root.location):
        return rules.for_repository(session.policy, issue.repository).instructions
    key = root.channel_id and former_channel_ids.policy_keys(session, session.policy.channels or {}).get(
        root.channel_id
    )
    return rules.instructions(session.policy, key) if key else None


def is_part(part: object) -> bool:
    return isinstance(part, str) and part.startswith("<channel ")


def _write(session: Session, root: ConversationRecord) -> str | None:
    if not root.location:
        return None
    channel_id = locations.channel_id(root.location)
    topic, instructions = rows.get(session, ChannelTopicRecord, channel_id), guidance(session, root)
    body = [
        tags.text("topic", secrets.redact(topic.topic), authority="evidence-only") if topic else "",
        tags.text("guidance", secrets.redact(instructions)) if instructions else "",
    ]
    name = f"github:{locations.name(root.location)}" if locations.on_github(root.location) else root.channel_name
    return tags.markup("channel", "\n".join(filter(None, body)), id=channel_id, name=name)
