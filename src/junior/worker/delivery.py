"""Decides whether a Run has Delivery, and through which provider."""

import functools

from junior import sources
from junior.agent.run import Delivery, Undeliverable
from junior.automations.tasks import tasks
from junior.contract import AssistantMessage, ConversationRecord, Location, Source
from junior.github.outbound import delivery as github
from junior.settings import Settings
from junior.slack.client import Client
from junior.slack.outbound import delivery as slack
from junior.store.conversations.leases import Lease
from junior.store.db import Database


def location_for(source: Source, conversation: ConversationRecord) -> Location | None:
    """Where a Run for that Source delivers, if anywhere."""
    return conversation.location if sources.has_delivery(source) else None


def for_run(
    source: Source,
    conversation: ConversationRecord,
    client: Client | None,
    database: Database,
    settings: Settings,
    lease: Lease,
) -> Delivery | None:
    if (location := location_for(source, conversation)) is None:
        return None
    match location.provider:
        case "slack":
            post = slack.for_run(source, location, client, database, settings, lease) if client else _without_slack
        case "github":
            post = github.for_run(source, location, database, settings, lease)

    async def post_or_pause_task(message: AssistantMessage) -> None:
        try:
            await post(message)
        except Undeliverable as error:
            if error.permanent and (task_id := sources.task_id(source)):
                pause = functools.partial(
                    tasks.pause_for_lost_destination, task_id=task_id, location=location, cause=str(error)
                )
                await database.write(pause, background=True)
            raise

    return post_or_pause_task


async def _without_slack(message: AssistantMessage) -> None:
    raise Undeliverable("Slack is not set up")
