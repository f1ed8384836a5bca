"""Where an automation posts, and the checks on that place which a provider supplies."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from junior import locations
from junior.contract import Destination, Visibility
from junior.store.access import Caller
from junior.store.conversations import conversations
from junior.store.db import Session
from junior.store.slack import in_use


@dataclass(frozen=True)
class Place:
    """A Destination, with what its provider says about it."""

    destination: Destination
    visibility: Visibility
    channel_name: str | None


ResolveDestination = Callable[[Caller, Destination | str], Awaitable[Place]]
"""Looks up a Destination or a channel's name, id or link for a caller to post in. Raises `Invalid` or `Forbidden`."""

ConfirmMembers = Callable[[in_use.ChannelPrivacy], Awaitable[None]]
"""Refreshes, from the provider, the members of the private channels among these."""


def start_conversation(
    session: Session, conversation_id: str, place: Place | None, creator_id: str | None, title: str
) -> None:
    location = locations.as_location(place.destination) if place else None
    visibility = place.visibility if place else None
    conversations.create(session, conversation_id, creator_id=creator_id, location=location, visibility=visibility)
    channel_name = place.channel_name if place else None
    conversations.change(session, conversation_id, title=conversations.title_from(title), channel_name=channel_name)
