"""One part of a Message on its way to Slack: a post, or a file."""

from dataclasses import dataclass

from junior.contract import AssistantMessage, SlackLocation, SlackPostRecord
from junior.slack.client import Client, PermanentError
from junior.store.conversations.leases import Lease
from junior.store.db import Database
from junior.store.slack import posts


@dataclass
class Part:
    client: Client
    database: Database
    lease: Lease
    location: SlackLocation
    message: AssistantMessage
    number: int

    async def begin(self) -> SlackPostRecord | None:
        """Record that this part is about to be sent. Returns the earlier record, if there was an earlier attempt."""
        return await self.database.write(
            posts.begin, self.lease, self.location, self.message.message_id, self.number, background=True
        )

    async def require_workspace(self) -> None:
        if not (await self.client.bot()).serves(self.location.team_id):
            raise PermanentError("team_not_found")
