"""Slack's mrkdwn: escapes it, and reads it as its writer typed it."""

import re
from collections.abc import Mapping

_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ENTITY = re.compile("|".join(_ENTITIES))
_MARKUP = re.compile(rf"<([^<>\s|]+)(?:\|([^<>]*))?>|{_ENTITY.pattern}")
_USER = re.compile(r"<@([UW][A-Z0-9_]+)(?:\|[^<>]*)?>")
_CHANNEL = re.compile(r"<#([CGD][A-Z0-9_]+)(?:\|[^<>]*)?>")
_DATE = re.compile(r"<!date\^[^<>|]*\|([^<>]*)>")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?://)?", re.IGNORECASE)


def escape(text: str) -> str:
    """`text` as mrkdwn that mentions nobody."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def mentioned(text: str) -> tuple[set[str], set[str]]:
    """The ids of the users, and of the channels, that this mrkdwn mentions."""
    return set(_USER.findall(text)), set(_CHANNEL.findall(text))


def readable(text: str, names: Mapping[str, str]) -> str:
    """This mrkdwn as its writer typed it. `names` gives users' and channels' names by id."""

    def plain(found: re.Match[str]) -> str:
        if found[1] is None:
            return _ENTITIES[found[0]]
        target, label = unescape(found[1]), unescape(found[2] or "")
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return "@" + (label.removeprefix("@") or target[1:].removeprefix("subteam^"))
        scheme = _SCHEME.match(target)
        if not scheme:
            return unescape(found[0])
        if label in ("", target, target[scheme.end() :]):  # Slack made the link, from an address that was typed
            return label or target
        return f"{label} ({target})"

    return _MARKUP.sub(plain, _DATE.sub(r"\1", text))


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda found: _ENTITIES[found[0]], text)
