"""Sends the link that connects a plugin, privately, to the person whom it is for."""

import contextlib

import structlog

from junior.contract import SignIn, SignInRecord, SlackLocation
from junior.plugins.oauth import authorizations
from junior.settings import Settings
from junior.slack import manifest
from junior.slack.client import Client, SlackError
from junior.slack.formatting import markup
from junior.slack.members.membership import Membership
from junior.store.db import Database, Session
from junior.store.people import pending_authorizations
from junior.store.slack import accounts
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)


def link_text(authorization: SignIn) -> str:
    end = f"<!date^{authorization.expires_at.timestamp():.0f}^{{time}}|{authorization.expires_at:%H:%M} UTC>"
    return (
        f"<{markup.escape(authorization.url)}|Sign in to {label(authorization.plugin, mcp=authorization.mcp)}>. "
        f"This link is for you alone, and works once, until {end}. "
        f"If your browser then shows a code, send `{manifest.COMMAND} confirm CODE` outside any thread. "
        f"For a new link: `{manifest.COMMAND} link {authorization.plugin}`"
    )


def label(plugin: str, *, mcp: bool) -> str:
    return f"{plugin} (MCP)" if mcp else plugin


async def send(
    client: Client, database: Database, settings: Settings, authorization_id: str, asked_at: SlackLocation | None
) -> None:
    """Send the link as an ephemeral message at `asked_at`, or else directly: only those in a channel see the former."""

    def find(session: Session) -> tuple[SignInRecord | None, str | None]:
        found = pending_authorizations.find(session, authorization_id)
        return found, accounts.user_id_of(session, found.holder_id) if found else None

    record, user_id = await database.read(find, background=True)
    if not (record and (authorization := authorizations.with_link(settings, record))):
        return
    if not (user_id := user_id or await _find_by_email(client, database, record.holder_id)):
        log.warning("A sign-in link was not sent, since Slack knows no such person", sign_in_id=authorization_id)
        return
    if asked_at:
        place = {"channel": asked_at.channel_id, "thread_ts": asked_at.thread_ts, "user": user_id}
        try:
            await client.ask(Payload, "chat.postEphemeral", text=link_text(authorization), **place)
        except SlackError as error:
            log.info("A sign-in link goes by direct message", sign_in_id=authorization_id, cause=str(error))
        else:
            return
    await send_direct_message(client, user_id, link_text(authorization))


async def _find_by_email(client: Client, database: Database, person_id: str) -> str | None:
    """Find a person's Slack user by address. Whoever made a task through the API may never have written in Slack."""
    with contextlib.suppress(SlackError):
        await Membership(client, database).confirm_person(person_id)
    return await database.read(accounts.user_id_of, person_id, background=True)


async def send_direct_message(client: Client, user_id: str, text: str) -> None:
    """Send a direct message without previews, since Slack must not fetch a one-time link."""
    try:
        await client.ask(
            Payload, "chat.postMessage", channel=user_id, text=text, unfurl_links=False, unfurl_media=False
        )
    except SlackError as error:
        log.warning("A direct message was not sent", user_id=user_id, cause=str(error))
