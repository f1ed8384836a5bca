"""Decides whether a mention starts a Turn, and writes it into its issue's Conversation, once."""

import contextlib
from dataclasses import dataclass

from junior import sources
from junior.contract import GithubInboxRecord, GithubSource, GithubUserRecord, InboundMessage, TextInput
from junior.github import payloads, readers
from junior.github.inbound import context
from junior.github.inbound.context import Surroundings
from junior.store import access
from junior.store.conversations import mailbox, messages, turn_states
from junior.store.db import Session, rows
from junior.store.github import accounts, issues
from junior.store.people import people


@dataclass(frozen=True)
class Request:
    """A mention by a member with write access, and what GitHub has said around it."""

    account: GithubUserRecord
    text: str
    around: Surroundings
    app: payloads.App
    departed: list[str]
    """The participants who can no longer read the repository."""


def key(source: GithubSource) -> str:
    return str(sources.subject(source))


def is_known(session: Session, entry: GithubInboxRecord) -> bool:
    conversation_ids = issues.all_at(session, entry.repository_id, entry.number)
    return any(mailbox.admitted(session, each, key(entry.change.comment)) for each in conversation_ids)


def member_account(session: Session, user_id: int, login: str) -> GithubUserRecord | None:
    """The account, under its present login, if it is linked to a full, active member of the team."""
    with contextlib.suppress(access.NotMember):
        if account := accounts.find(session, user_id):
            access.caller(session, account.person_id)
            return rows.changed(account, login=login)
    return None


def admit(session: Session, entry: GithubInboxRecord, request: Request) -> bool:
    """Put the mention in the mailbox as an input, or obey its `stop`. True if that may start a Turn."""
    person_id, repository, source = request.account.person_id, request.around.repository, entry.change.comment
    people.lock(session, person_id)  # they may have been disabled while GitHub was asked
    if not member_account(session, request.account.user_id, request.account.login) or is_known(session, entry):
        return False
    accounts.link(session, person_id, request.account.user_id, request.account.login, person_id)
    place, visibility = repository.location(entry.number), repository.facts.visibility
    issues.follow_repository(session, place, visibility)
    from_fork = repository.is_from_fork(request.around.issue)
    conversation_id = issues.open_conversation(
        session, place, visibility, person_id, from_fork=from_fork
    ).conversation_id
    readers.remove(session, conversation_id, request.departed)
    if request.text.lower().strip(" .!") == "stop":
        said = messages.add(session, conversation_id, "user", request.text, source=source, actor_id=person_id)
        mailbox.keep_key(session, conversation_id, key(source), said.message_id)
        for each in issues.all_at(session, entry.repository_id, entry.number):
            turn_states.cancel_conversation(session, each, person_id)
        return False
    remarks = context.remarks(session, conversation_id, request.around, request.app)
    words = TextInput(type="text", text=request.text, context=remarks)
    inbound = InboundMessage(source=source, actor=people.actor(session, person_id), input=words)
    mailbox.admit(session, conversation_id, inbound, key=key(source))
    return True
