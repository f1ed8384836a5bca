"""Fetches the files of a Slack message."""

import functools
from collections.abc import Sequence

from junior.agent.prompt.attachments import MAX_FILE_BYTES, MAX_FILES
from junior.contract import SlackFile
from junior.slack.client import Client, SlackError


async def fetch(client: Client, files: Sequence[SlackFile]) -> tuple[list[tuple[SlackFile, bytes]], list[str]]:
    """Download the files. Returns those that were kept, and for each of the others its name and the reason."""
    kept: list[tuple[SlackFile, bytes]] = []
    left_out = []
    for file in files:
        if (file.size or 0) > MAX_FILE_BYTES:
            left_out.append(f"{file.name} (over {MAX_FILE_BYTES >> 20} MiB)")
        elif len(kept) == MAX_FILES:
            left_out.append(f"{file.name} (more than {MAX_FILES} files)")
        else:
            try:
                download = functools.partial(client.download, file.url or "", file.media_type, MAX_FILE_BYTES)
                kept.append((file, await client.retrying(download, attempts=3)))
            except SlackError as error:
                left_out.append(f"{file.name} ({error})")
    return kept, left_out
