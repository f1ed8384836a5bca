"""Before a Run, confirms with Slack and GitHub what it relies on: its people, its place, and its quotes' readers."""

import asyncio
import contextlib

import structlog

from junior import locations
from junior.agent.tool import ToolError
from junior.github import client as github_client
from junior.github import readers as github_readers
from junior.policy import rules
from junior.settings import Settings
from junior.slack.client import SlackError, TransientError
from junior.slack.members.membership import Membership
from junior.slack.members.rechecks import Rechecks
from junior.store.automations import watches
from junior.store.conversations import leases
from junior.store.conversations.leases import Lease
from junior.store.db import Database
from junior.tools.past.tools import SlackFacts
from junior.worker import claims
from junior.worker.claims import Claim

log = structlog.get_logger(__name__)

_RETRY_PAUSE_SECONDS = 10
_GROUP_WAIT_SECONDS = 5


async def confirm(rechecks: Rechecks, database: Database, lease: Lease, claim: Claim, retry_seconds: float) -> None:
    """Raises `LeaseLost` if someone has left, since that cancels their work."""
    if _is_needed(claim):
        await _confirm_people(rechecks.membership, database, claim, retry_seconds)
        await database.read(leases.require_held, lease, background=True)
    if group_ids := rules.slack_group_ids(database.policy):
        await rechecks.confirm_groups(group_ids, 0 if claim.turn.outage_since else 1, _GROUP_WAIT_SECONDS)


async def confirm_issue(settings: Settings, database: Database, lease: Lease, claim: Claim) -> None:
    """Raises `LeaseLost` if the Turn may no longer work in its repository."""
    issue, github = locations.on_github(claim.location), github_client.of(settings)
    if issue and github and _is_needed(claim):
        await github_readers.confirm(github, database, claim.root, issue, claim.turn)
        await database.read(leases.require_held, lease, background=True)


async def confirm_readers(slack: SlackFacts, database: Database, claim: Claim) -> Claim:
    """The claim, without the quotes that a channel's new guests may not read. If Slack does not say, there are some."""
    if not (claim.quotes_in_channel and (channel_id := claim.root.channel_id)) or claim.turn.outage_since:
        return claim
    with contextlib.suppress(ToolError):
        if not await slack.has_outsiders(channel_id):
            return claim
    return await database.write(claims.without_quotes_for_members, claim, background=True)


async def _confirm_people(slack: Membership, database: Database, claim: Claim, retry_seconds: float) -> None:
    """Wait until Slack answers."""
    turn = claim.turn
    watchers = await database.read(watches.creators, turn.conversation_id, background=True)
    person_ids = [turn.actor_id] if turn.actor_id else list(watchers)
    while True:
        try:
            for person_id in filter(None, person_ids):
                await slack.confirm_person(person_id)
            if claim.root.channel_id:
                await slack.confirm_channel(claim.root.channel_id)
            break
        except SlackError as error:
            log.warning("Slack does not answer, so a wake waits", cause=str(error))
            pause = _RETRY_PAUSE_SECONDS * retry_seconds
            await asyncio.sleep(max(pause, error.retry_after if isinstance(error, TransientError) else 0))


def _is_needed(claim: Claim) -> bool:
    turn = claim.turn
    if turn.outage_since:  # the tries of a Turn that waits for the model must not use up Slack's rate limits
        return False
    match turn.source.kind:
        case "web" | "mcp" | "local":  # these go on while Slack is down
            return False
        case "github":  # Slack has not been asked about its Actor yet, and its repository may have turned public
            return True
        case "slack" | "agent_invocation":  # checked when the work began, but a pause can last for days
            return bool(claim.location and turn.tool_calls and not claim.interrupted)
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return True
