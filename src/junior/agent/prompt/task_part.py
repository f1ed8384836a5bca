"""Writes the `<task>` part of a Scheduled task, an Event task, a dispatch or a Watch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from junior import sources
from junior.agent.prompt import channel_part
from junior.contract import Event, TaskInput, TaskInstructions, TurnRecord
from junior.security import secrets
from junior.store.access import public
from junior.store.conversations import askers, conversations
from junior.store.db import Session
from junior.store.github import accounts as github_accounts
from junior.store.slack import accounts
from junior.text import tags

_MAX_PEOPLE = 20
_OPENING = re.compile(r"<(?![@#][A-Z][A-Z0-9]{1,63}(\|[^<>]*)?>)")


@dataclass(frozen=True)
class Setting:
    people: Sequence[str] = ()
    """Those whom the work is for, then the Conversation's other participants, so that a reply can mention them."""
    guidance: str | None = None
    """The channel's instructions."""
    is_public: bool = False
    """Whether it is in a public repository, where people have only their names on GitHub."""


def setting(session: Session, turn: TurnRecord) -> Setting:
    root = conversations.get(session, turn.conversation_id)
    is_dispatch = sources.dispatch_id(turn.source)  # its sender is whoever holds a program's token: no one to mention
    for_whom = [] if is_dispatch else askers.of_turn(session, turn)
    person_ids = [*for_whom, *conversations.participants(session, root, _MAX_PEOPLE)]
    person_ids = list(dict.fromkeys(person_ids))[:_MAX_PEOPLE]
    if public.rule_at(session.policy, root):
        linked = github_accounts.of_people(session, person_ids)
        logins = [f"@{linked[each].login}" for each in person_ids if each in linked]
        return Setting(logins, channel_part.guidance(session, root), is_public=True)
    labels = (accounts.label(session, each) for each in person_ids)
    return Setting(list(filter(None, labels)), channel_part.guidance(session, root))


def for_task(task: TaskInput, setting: Setting) -> str:
    events = task.events or []
    body = [
        *(_order(order, setting) for order in task.orders),
        _fact("people", "\n".join(setting.people)),
        _fact("guidance", setting.guidance),
        _fact("verified-details", "\n".join(task.details or [])),
        *(_event(index, event) for index, event in enumerate(events, 1)),
    ]
    types = " ".join(dict.fromkeys(event.type for event in events))
    return tags.markup("task", _lines(*body), about=task.about, event=types or None)


def text_tag(event: Event) -> str:
    """An Event's words from outside. Empty if it has none."""
    text, provider = secrets.redact(event.text or ""), event.resource.partition(":")[0]
    return text and tags.untrusted("external-text", "Someone outside", text, source=provider)


def _order(order: TaskInstructions, setting: Setting) -> str:
    facts = _lines(
        _fact("created-by", None if setting.is_public else order.created_by), _fact("instructions", order.instructions)
    )
    return tags.markup("watch", facts, id=order.watch_id) if order.watch_id else facts


def _event(index: int, event: Event) -> str:
    body = _lines(
        _fact("summary", event.summary),
        _fact("done-by", event.done_by),
        _fact("verified-details", "\n".join([f"resource: {event.resource}", *(event.details or [])])),
        text_tag(event),
    )
    return tags.markup("event", body, index=str(index), type=event.type)


def _fact(name: str, text: str | None) -> str:
    """Wrap a text in a tag, escaping it. A Slack mention stays as it is, so that the model can copy it."""
    return tags.markup(name, _OPENING.sub("&lt;", secrets.redact(text))) if text else ""


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
