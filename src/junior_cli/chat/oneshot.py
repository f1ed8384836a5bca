"""`junior chat -p`: one Turn, with only its reply on standard output."""

import os
import signal
import sys
from typing import TextIO, assert_never

from junior.contract import ChatResult, wire
from junior_cli import controls
from junior_cli.chat.dialogue import STILL_WAITING, Dialogue

_INTERRUPTED = 128 + signal.SIGINT
_NO_READER = 128 + signal.SIGPIPE


async def talk(dialogue: Dialogue, text: str, stdout: TextIO, *, as_json: bool) -> int:
    await dialogue.join()
    result = await dialogue.wait(await dialogue.send(text))
    if result is None:
        print(STILL_WAITING, file=sys.stderr)
        return _INTERRUPTED
    reply, notice, status = _report(result, dialogue)
    if notice:
        print(controls.visible(notice), file=sys.stderr)
    try:
        _write(wire.dumps(result) if as_json else reply, stdout)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())  # or Python would flush it again as it exits
        return _NO_READER
    return status


def _report(result: ChatResult, dialogue: Dialogue) -> tuple[str, str, int]:
    """What goes to standard output, what goes to standard error, and the exit status."""
    match result.status:
        case "completed":
            return result.text, "", 0
        case "paused" | "running":
            return result.text, f"The Turn is {result.status}. To follow it: {dialogue.command}", 0
        case "failed":
            return "", result.text, 1
        case "cancelled":
            return "", "The Turn was cancelled.", _INTERRUPTED if dialogue.interrupted.is_set() else 1
        case _:
            assert_never(result.status)


def _write(text: str, stdout: TextIO) -> None:
    """A file or a pipe gets the text as it is, in UTF-8 whatever the locale."""
    if text:
        stdout.buffer.write(f"{controls.visible(text) if stdout.isatty() else text}\n".encode())
        stdout.buffer.flush()
