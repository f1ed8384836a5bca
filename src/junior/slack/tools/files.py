"""The tool that reads a file from Slack which did not come with an input."""

import re
from collections.abc import Awaitable, Callable, Sequence

from junior import locations
from junior.agent import authority
from junior.agent.prompt.attachments import Readings
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, ToolError, builtin
from junior.contract import File, FileRecord, ImagePart, SlackFile
from junior.documents.excerpts import Excerpt
from junior.slack import payloads
from junior.slack.client import Client, SlackError
from junior.slack.destinations import Places
from junior.slack.files import copies, downloads, listing
from junior.slack.files.shares import Viewer
from junior.store import access
from junior.store.access import Forbidden
from junior.store.conversations import conversations, turns
from junior.store.conversations.file_contents import Staging
from junior.store.db import Database, Session, rows
from junior.store.workspaces import entries

ReadStored = Callable[[str, Sequence[File]], Awaitable[Readings]]
"""Reads the start of some of a Conversation's Files."""

_ID = re.compile(r"(?P<id>F[A-Z0-9]{1,63})")


def tools(client: Client, database: Database, places: Places, read_stored: ReadStored, timeout: float) -> list[Tool]:
    def viewer(session: Session, run: AgentRun) -> Viewer:
        caller = access.asker(session, run.actor.person_id) if run.actor else authority.reader_for(session, run)
        channel_id = here.channel_id if (here := locations.in_slack(run.location)) else None
        return Viewer(places.membership, database, caller, authority.originating_source(session, run), channel_id)

    @builtin("readSlackFile", read_only=True, timeout=timeout)
    async def read(file: str, run: AgentRun) -> Commit:
        """Read a file from this Slack channel or a public one, by its id or link, and copy it to /workspace.

        If someone speaks of a file that you were not given, look for its id with readSlack.
        """
        if not (named := listing.LINK.match(file.strip()) or _ID.fullmatch(file.strip())):
            raise ToolError("Give a file's id, such as F0123ABCD, or its link. For a message's link, use readSlack.")
        file_id = named["id"]
        async with Staging(database) as staging:
            batch = downloads.Batch(client, staging)
            try:
                found = await downloads.describe(client, SlackFile(id=file_id, name=file_id))
                await batch.fetch(found, await (await database.read(viewer, run)).sighting(found))
            except (SlackError, Forbidden) as error:
                batch.leave_out(file_id, error)
            if not batch.kept:
                raise ToolError(f"This file cannot be read: {'; '.join(batch.left_out)}.")
            stored = await database.write(_store, run, batch.kept)
        readings = await read_stored(run.conversation_id, stored)
        return Commit(lambda session: _result(session, run, file_id, readings, batch.left_out))

    return [read]


def _store(session: Session, run: AgentRun, kept: Sequence[downloads.Download]) -> list[File]:
    conversations.lock(session, run.conversation_id)
    if not (turn := turns.get(session, run.turn_id)) or turn.status != "running":  # as after an erasure
        raise ToolError("The Turn has been stopped.")
    if not (stored := copies.add(session, run.conversation_id, kept, None)):
        raise ToolError(f"This file cannot be read: {payloads.FILE_DELETED}.")
    return stored


def _result(session: Session, run: AgentRun, slack_file_id: str, readings: Readings, left_out: list[str]) -> Excerpt:
    """There are several readings for an email with attachments."""
    texts: list[str] = []
    images: list[ImagePart] = []
    for file_id, reading in readings.items():
        if not (record := rows.get(session, FileRecord, file_id)):
            raise ToolError(f"This file cannot be read: {payloads.FILE_DELETED}.")
        excerpt = reading if isinstance(reading, Excerpt) else Excerpt(f"[It could not be read: {reading}.]")
        path = entries.attach(session, run.conversation_id, record)
        texts.append(f"{copies.heading(slack_file_id)} {path}]\n{excerpt.text}")
        images += excerpt.images
    return Excerpt("\n".join([*texts, *(f"[Left out: {each}]" for each in left_out)]), images)
