"""Writes the `<task>` part of a Scheduled task, an Event task, a dispatch or a Watch."""

import re

from junior.contract import Event, TaskInput, TaskInstructions
from junior.security import secrets
from junior.text import tags

_OPENING = re.compile(r"<(?![@#][A-Z][A-Z0-9]{1,63}(\|[^<>]*)?>)")


def for_task(task: TaskInput) -> str:
    events = task.events or []
    body = [
        *(_order(order) for order in task.orders),
        _fact("verified-details", "\n".join(task.details or [])),
        *(_event(index, event) for index, event in enumerate(events, 1)),
    ]
    types = " ".join(dict.fromkeys(event.type for event in events))
    return tags.markup("task", _lines(*body), about=task.about, event=types or None)


def _order(order: TaskInstructions) -> str:
    facts = _lines(_fact("created-by", order.created_by), _fact("instructions", order.instructions))
    return tags.markup("watch", facts, id=order.watch_id) if order.watch_id else facts


def _event(index: int, event: Event) -> str:
    provider = event.resource.partition(":")[0]
    body = _lines(
        _fact("summary", event.summary),
        _fact("done-by", event.done_by),
        _fact("verified-details", "\n".join([f"resource: {event.resource}", *(event.details or [])])),
        tags.untrusted("external-text", "Someone outside", secrets.redact(event.text), source=provider)
        if event.text
        else "",
    )
    return tags.markup("event", body, index=str(index), type=event.type)


def _fact(name: str, text: str | None) -> str:
    """Wrap a text in a tag, escaping it. A Slack mention stays as it is, so that the model can copy it."""
    return tags.markup(name, _OPENING.sub("&lt;", secrets.redact(text))) if text else ""


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
