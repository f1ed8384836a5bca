"""Asks the person at the keyboard whether a call may run."""

import sys

from prompt_toolkit import PromptSession
from prompt_toolkit.input import typeahead
from prompt_toolkit.output import create_output
from prompt_toolkit.validation import Validator

from junior.contract import ReviewItem
from junior_cli.review import items

_ANSWERS = {"y": True, "yes": True, "n": False, "no": False, "": None}


def next_item(found: list[ReviewItem], asked: set[str]) -> ReviewItem | None:
    """The oldest approval that the terminal may decide on and that is not yet in `asked`. It is added there."""
    for item in found:
        if item.may_approve and item.id not in asked:
            asked.add(item.id)
            return item
    return None


async def ask(item: ReviewItem) -> bool | None:
    """Ask for a decision; None leaves it open. Keys typed before the call was shown are kept for the next prompt."""
    terminal = sys.stderr if sys.stderr.isatty() else sys.__stdout__ or sys.stderr
    session = PromptSession[str](
        [("bold ansiyellow", "Approve? "), ("", "y approves, n refuses, Enter leaves it open: ")],
        validator=Validator.from_callable(lambda text: text.strip().lower() in _ANSWERS, "Type y or n, or nothing."),
        validate_while_typing=False,
        output=create_output(terminal),
    )
    with session.input.raw_mode():
        early = typeahead.get_typeahead(session.input)
        while keys := session.input.read_keys():
            early += keys
        early += session.input.flush_keys()
    print(f"{items.describe(item, with_command=False)}\n", file=terminal, flush=True)
    try:
        typed = await session.prompt_async(handle_sigint=False, set_exception_handler=False)
    except (EOFError, KeyboardInterrupt):
        return None
    finally:
        typeahead.store_typeahead(session.input, early + typeahead.get_typeahead(session.input))
    return _ANSWERS[typed.strip().lower()]
