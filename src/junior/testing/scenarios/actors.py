"""A scenario's people, each named by an address, or by its first part if it is at example.com."""

import hashlib

ADMIN = "the-admin"

_DOMAIN = "@example.com"


def address(actor: str) -> str:
    return actor if "@" in actor else actor + _DOMAIN


def name(address: str) -> str:
    return address.removesuffix(_DOMAIN)


def github_login(actor: str) -> str:
    short = name(actor)
    return f"user-{hashlib.sha256(short.encode()).hexdigest()[:10]}" if "@" in short else short


def slack_id(actor: str) -> str:
    """The same in every scenario, since Junior remembers a person's Slack user."""
    short = name(actor)
    return f"U0{hashlib.sha256(short.encode()).hexdigest()[:10] if '@' in short else short.replace('-', '')}".upper()
