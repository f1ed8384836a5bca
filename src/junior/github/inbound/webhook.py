"""Commits a webhook before it is acknowledged: as a comment for the inbox, and as an Event. It never calls GitHub."""

import asyncio

from junior.automations import events as automations
from junior.automations.webhooks import payloads
from junior.contract import Event, GithubChange, GithubInboxRecord
from junior.github import client
from junior.github.inbound import admission, mentions, revisions
from junior.github.inbound.events import News
from junior.settings import Settings
from junior.store.db import Database, Session, rows
from junior.store.github import inbox, issues

_MENTIONS = "mentions you: true"


async def receive(settings: Settings, database: Database, key: str, news: News, event: Event | None) -> str | None:
    """Returns the Event's id, if there is one. A reply of Junior's is none, or a Watch would hear itself."""
    entry, app = news.entry, github.known_app if (github := client.of(settings)) else None
    if news != News():
        await database.write(_store, news, event)
    if event is None or (entry and entry.change.by_bot and entry.change.marker):
        return None
    is_mention = bool(
        app
        and entry
        and _may_ask(entry.change)
        and await asyncio.to_thread(mentions.is_in, entry.change.text, app.slug)
    )
    return await database.write(_admit, key, event, entry, is_mention)


def _store(session: Session, news: News, event: Event | None) -> None:
    if news.hidden:
        issues.make_private(session, *news.hidden)
    if (entry := news.entry) and entry.change.comment.comment_kind != "description":
        _revise_events(session, entry.change, event)
    if entry and (_may_ask(entry.change) or _may_revise(session, entry)):
        inbox.add(session, entry)
        if entry.change.action == "deleted":  # at once too, since its lane may be waiting for GitHub
            revisions.apply(session, entry, None, None, is_authors=False)


def _revise_events(session: Session, change: GithubChange, event: Event | None) -> None:
    subject = admission.key(change.comment)
    if change.action == "deleted":
        automations.note_deletion(session, subject)
    elif change.action == "edited":  # a review's edit is no Event
        automations.revise(session, subject, event.text if event else payloads.text(review=change.text))


def _admit(session: Session, key: str, event: Event, entry: GithubInboxRecord | None, is_mention: bool) -> str:
    """A member's mention gets a Turn of its own, so it wakes no Watch at that issue, and others are told so."""
    if entry is None or entry.change.comment.comment_kind == "description":
        return automations.admit(session, key, event)
    change = entry.change
    event = rows.changed(event, subject=admission.key(change.comment))
    if not (is_mention and admission.member_account(session, change.author_id, change.author_login)):
        return automations.admit(session, key, event)
    event = rows.changed(event, details=[*(event.details or []), _MENTIONS])
    return automations.admit(session, key, event, issues.all_at(session, entry.repository_id, entry.number))


def _may_ask(change: GithubChange) -> bool:
    """Only GitHub can tell the App's name, so any `@` may be a mention."""
    return "@" in change.text and not change.by_bot and change.sender_id == change.author_id


def _may_revise(session: Session, entry: GithubInboxRecord) -> bool:
    # The lane comes first, since an entry leaves it in the transaction that starts its Conversation.
    return entry.change.action != "created" and bool(
        inbox.first(session, entry.lane) or revisions.holders(session, entry)
    )
