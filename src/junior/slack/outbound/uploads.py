"""Shares a Message's file in Slack, once, whatever is interrupted.

Nobody sees an upload until it is completed, so only that call can duplicate a file. The upload's id is stored first.
"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass

from junior.slack import payloads, threads
from junior.slack.client import PermanentError, SlackError, TransientError
from junior.slack.outbound.parts import Part
from junior.store.conversations import leases
from junior.store.db import Session
from junior.store.slack import posts
from junior.text.outside_json import Payload

_FIND_ATTEMPTS = 5


@dataclass
class Upload(Part):
    name: str
    read_content: Callable[[Session], bytes]
    upload_id: str | None = None
    """Set while the upload may already have been completed."""

    async def send(self, attempts: int) -> None:
        message_id = self.message.message_id
        earlier = await self.begin()
        if earlier and earlier.ts:
            return
        self.upload_id = earlier.upload_id if earlier else None
        if ts := await self.client.retrying(self._try, attempts=attempts):
            await self.database.write(posts.confirm, message_id, self.number, ts, background=True)

    async def _try(self) -> str | None:
        """Upload or resume. Returns the `ts` of the Slack message that shares the file, if that shows yet."""
        await self.require_workspace()
        if self.upload_id:
            if ts := await self._find_post():
                return ts
            try:
                return await self._complete()
            except PermanentError:  # it was completed before, or it has lapsed
                if ts := await self._wait_for_post():
                    return ts
        await self._upload()
        return await self._complete()

    async def _upload(self) -> None:
        content = await self.database.read(self.read_content, background=True)
        self.upload_id = None
        ticket = await self.client.call(
            payloads.UploadTicket, "files.getUploadURLExternal", filename=self.name, length=len(content)
        )
        await self.client.upload(ticket.upload_url, content)
        self.upload_id = ticket.file_id

    async def _complete(self) -> str | None:
        def note(session: Session) -> None:
            leases.hold(session, self.lease)
            posts.note_upload(session, self.message.message_id, self.number, self.upload_id)

        await self.database.write(note, background=True)
        await self.client.call(
            Payload,
            "files.completeUploadExternal",
            files=json.dumps([{"id": self.upload_id, "title": self.name}]),
            channel_id=self.location.channel_id,
            thread_ts=self.location.thread_ts,
        )
        with contextlib.suppress(SlackError):  # the answer names no message, and the file is shared without one
            return await self._find_post()
        return None

    async def _wait_for_post(self) -> str | None:
        """Look for the post a few times, since Slack shares a file some moments after its completion."""

        async def found() -> str:
            if ts := await self._find_post():
                return ts
            raise _NotSharedYet("the file does not show")

        with contextlib.suppress(_NotSharedYet):
            return await self.client.retrying(found, attempts=_FIND_ATTEMPTS)
        return None

    async def _find_post(self) -> str | None:
        async for found in threads.since(self.client, self.location, self.message.created_at):
            if any(file.id == self.upload_id for file in found.files or []):
                return found.ts
        return None


class _NotSharedYet(TransientError):
    pass
