"""A scenario's place in the fake Slack."""

import copy
import dataclasses
import html
import mimetypes
from collections.abc import Mapping
from typing import Literal

from junior import locations
from junior.contract import (
    ExpectedDirectMessage,
    ExpectedSlackPost,
    ScenarioGiven,
    ScenarioPlace,
    SlackLocation,
)
from junior.testing.scenarios import actors
from junior.testing.slack import BOT, TEAM, FakeSlack, Post, User, content, interactions


class Thread:
    """The channel and thread at the given Location, or else new ones. Only a given thread starts with a message."""

    def __init__(self, slack: FakeSlack, given: ScenarioGiven, place: ScenarioPlace | None) -> None:
        self._slack, self._given, location = slack, given, locations.in_slack(given.location)
        kind = "group" if given.visibility == "private" else "channel"
        named = (
            given.channel.model_dump(exclude_none=True) if given.channel else {"id": location and location.channel_id}
        )
        self.channel = slack.workspace.add_channel(kind=kind, shared=bool(given.outsiders), **named)
        self._ts = location.thread_ts if location else None if place == "channel" else slack.workspace.next_ts()
        self._buttons: dict[tuple[str, str], Post] = {}
        if (location or place) and self._ts:
            self.channel.posts.append(Post(self.channel, self._ts, slack.workspace.pat, "An earlier message."))

    @property
    def location(self) -> SlackLocation:
        return SlackLocation(provider="slack", team_id=TEAM, channel_id=self.channel.id, thread_ts=self._ts)

    def say(self, actor: str, text: str, files: Mapping[str, bytes], *, mention: bool) -> None:
        """Post as that person. The first post starts the thread."""
        assert self._ts
        text = (f"<@{BOT.id}> " if mention else "") + html.escape(text, quote=False)
        ts, thread_ts = (self._slack.workspace.next_ts(), self._ts) if self.channel.posts else (self._ts, None)
        shared = [
            self._slack.workspace.add_file(name, held, mimetypes.guess_type(name)[0] or "application/octet-stream")
            for name, held in files.items()
        ]
        self.channel.posts.append(post := Post(self.channel, ts, self.member(actor), text, thread_ts, files=shared))
        self._slack.announce(post)

    def remember_buttons(self) -> None:
        """Note the cards' buttons, so that one can be pressed after it has gone, as on a stale screen."""
        for post in self._slack.cards(self.channel):
            seen = dataclasses.replace(post, fields=copy.deepcopy(post.fields))
            self._buttons |= {(each["value"], label): seen for label, each in interactions.buttons(seen).items()}

    def use_card(self, item_id: str, label: str, values: Mapping[str, str], actor: str) -> str:
        """Press a button and fill its form in. Gives what the person was told in private, which is a refusal."""
        assert (item_id, label) in self._buttons, f"That review item has had no card with the button {label}"
        user, notes = self.member(actor), self._slack.workspace.ephemerals
        before = len(notes)
        form = self._slack.click(self._buttons[item_id, label], label, user)
        errors = self._slack.submit(form, values, user) if form else {}
        return " ".join([*errors.values(), *(note["text"] for note in notes[before:])])

    def turn_private(self) -> None:
        self.channel.kind = "group"
        self._slack.say(self.channel, "made this channel private", subtype="channel_convert_to_private")

    def set_topic(self, topic: str) -> None:
        self._slack.set_topic(self.channel, topic)

    def direct_messages(self) -> list[ExpectedDirectMessage]:
        users, channels = self._slack.workspace.users, self._slack.workspace.channels
        found = [
            ExpectedDirectMessage(to=actors.name(users[user_id].email or user_id), text=_shown(post))
            for channel in channels.values()
            for user_id in channel.members
            if channel.kind == "im" and user_id != BOT.id
            for post in self._slack.replies(channel)
        ]
        return sorted(found, key=lambda message: message.to or "")

    def posts(self) -> list[ExpectedSlackPost]:
        posts = [post for channel in self._slack.workspace.channels.values() for post in self._slack.replies(channel)]
        return [ExpectedSlackPost(text=_shown(post), place=self._place(post)) for post in posts]

    def notes(self) -> list[str]:
        workspace = self._slack.workspace
        return [f"{workspace.users[note['user']].name}: {note['text']}" for note in workspace.ephemerals]

    def shows_progress(self) -> bool:
        return any(post.reactions for post in self.channel.posts)

    def member(self, actor: str) -> User:
        """That person's Slack user, who joins the channel if need be."""
        user = self._slack.workspace.add_user(actor.partition("@")[0], actors.address(actor), id=actors.slack_id(actor))
        user.guest = actor in (self._given.guests or [])
        user.team = "T0OTHER" if actor in (self._given.outsiders or []) else TEAM
        if user.id not in self.channel.members:
            self.channel.members.append(user.id)
        return user

    def _place(self, post: Post) -> Literal["thread", "channel", "elsewhere"]:
        if post.channel is not self.channel or post.thread_ts not in {None, self._ts}:
            return "elsewhere"
        return "thread" if post.thread_ts else "channel"


def _shown(post: Post) -> str:
    return content.shown(post.text, post.fields.get("blocks", []))
