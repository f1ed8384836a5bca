"""Files events under the ids that Junior knows a thread by, so that the thread has one lane and one Conversation.

Within an Enterprise Grid an event may name a sibling workspace, and a channel's id can change.
"""

from typing import TypeAlias

import structlog

from junior.contract import (
    SlackChannelChanged,
    SlackChannelMoved,
    SlackEvent,
    SlackFileDeleted,
    SlackGroupChanged,
    SlackInboxRecord,
    SlackLocation,
    SlackUserChanged,
)
from junior.policy import file
from junior.slack import payloads, threads
from junior.slack.inbound import events
from junior.slack.members.directory import Directory
from junior.store import former_channel_ids
from junior.store.db import Database, Session, rows
from junior.store.slack import channel_moves, channels, inbox

log = structlog.get_logger(__name__)

_OfNoChannel: TypeAlias = SlackUserChanged | SlackGroupChanged | SlackFileDeleted


def add(session: Session, entry: SlackInboxRecord) -> None:
    """Put an event in the inbox, under the id that its channel has now."""
    if not isinstance(event := entry.event, _OfNoChannel | SlackChannelMoved):
        channel_id = former_channel_ids.current(session, event.channel_id)
        if channel_id != event.channel_id:
            entry = _changed(entry, channel_id=channel_id)
    inbox.add(session, entry)


def add_for_workspace(session: Session, entry: SlackInboxRecord, team_id: str) -> None:
    add(session, _changed(entry, team_id=team_id))


async def is_from_sibling(directory: Directory, database: Database, bot: payloads.Bot, event: SlackEvent) -> bool:
    """Whether an event that names another workspace is Junior's all the same. Raises `SlackError`."""
    if not bot.enterprise_id:
        return False
    if event.team_id in bot.team_ids or isinstance(event, _OfNoChannel):
        return True
    visibility, _ = await database.read(channels.as_stored, event.channel_id)
    if visibility:  # Junior has Conversations there
        return True
    channel = await directory.channel(
        event.new_channel_id if isinstance(event, SlackChannelMoved) else event.channel_id
    )
    return bool(channel and (channel.is_member or channel.is_im or channel.is_mpim))


def move_channel(session: Session, event: SlackChannelMoved) -> None:
    """Move all that is stored about a channel to its new id, with the events that wait."""
    old_id, new_id = event.channel_id, former_channel_ids.current(session, event.new_channel_id)
    if old_id == new_id:
        return
    channel_moves.move(session, old_id, new_id, _thread_key)
    changed = SlackChannelChanged(type="channel_changed", team_id=event.team_id, channel_id=new_id, private=False)
    inbox.add(session, events.entry(changed, session.now.timestamp(), session.now))  # who is in it may have changed too
    for entry in inbox.of_channel(session, old_id):
        if not isinstance(entry.event, SlackChannelMoved) and inbox.take(session, entry):
            add(session, entry)
    named = [".".join(map(str, path)) for path, each in file.channel_ids(session.policy) if each.upper() == old_id]
    if named:
        log.warning(
            "A channel has a new id, so change it in policy.yaml. Its instructions and budget hold meanwhile, "
            "but what is allowed only in the old id is refused",
            old_id=old_id,
            new_id=new_id,
            rules=named,
        )


def _changed(entry: SlackInboxRecord, **ids: str) -> SlackInboxRecord:
    return events.entry(rows.changed(entry.event, **ids), entry.position, entry.created_at)


def _thread_key(location: SlackLocation) -> str:
    return threads.key(location.team_id, location.channel_id, str(location.thread_ts))
