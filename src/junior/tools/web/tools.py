"""The tool that reads a web page."""

import asyncio
from typing import Annotated

from pydantic import Field
from yarl import URL

from junior import sources
from junior.agent.run import AgentRun
from junior.agent.tool import Tool, ToolError, builtin
from junior.errors import Invalid
from junior.security import isolation, secrets
from junior.settings import Settings
from junior.store.conversations import conversations, messages
from junior.store.db import Database, Session
from junior.text import tags
from junior.tools.web import download, page_text, urls

_PIECE_CHARACTERS = 20_000
_ESCAPED_CHARACTERS = 32_000
"""Below the length at which a result is cut, so that its tag is always closed."""


def tools(database: Database, settings: Settings) -> list[Tool]:
    seconds = settings.junior_web_timeout_seconds

    async def is_risky(run: AgentRun, url: str, start: int) -> bool:
        """A URL can carry data out, unless a person chose every character of it."""
        try:
            parsed = urls.parse(url)
        except Invalid:
            return False  # the call is refused before anything is sent
        return not await database.read(_person_wrote, run, parsed, background=True)

    @builtin("webFetch", read_only=True, guarded=is_risky, timeout=seconds)
    async def web_fetch(
        run: AgentRun, url: Annotated[str, Field(max_length=urls.MAX_LENGTH)], start: Annotated[int, Field(ge=0)] = 0
    ) -> str:
        """Read the main text of a public web page. The URL itself is sent to that site."""
        page = await download.get(urls.parse(url), settings.junior_web_allowed_networks)
        text = await isolation.run(page_text.extract, page, imports=["trafilatura"], seconds=seconds)
        return await asyncio.to_thread(_format_piece, page.url, text, start)

    return [web_fetch]


def _person_wrote(session: Session, run: AgentRun, url: URL) -> bool:
    """Whether a person wrote this URL in the root Conversation. A child's own task is only an agent's words."""
    root = conversations.root(session, conversations.get(session, run.conversation_id))
    return any(
        # The Message of a review action quotes the agent's own question and options.
        each.source and sources.is_from_person(each.source) and not each.change and urls.is_written(url, each.text)
        for each in messages.inputs_holding(session, root.conversation_id, url.host or "")
    )


def _format_piece(url: URL, text: str, start: int) -> str:
    text = secrets.redact(text)  # before it is cut or escaped, which would hide a secret
    if start >= len(text):
        raise ToolError(f"The page has only {len(text):,} characters.")
    piece = text[start : start + _PIECE_CHARACTERS]
    while len(tags.escape(piece)) > _ESCAPED_CHARACTERS:
        piece = piece[: len(piece) // 2]
    tagged = tags.untrusted("external-text", "Someone outside", piece, source=secrets.redact(str(url))[:1_000])
    end = start + len(piece)
    return tagged if end == len(text) else f"{tagged}\nThe page has {len(text):,} characters. Read on with start={end}."
