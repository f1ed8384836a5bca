"""What must hold when a story is over, whatever happened to it."""

import collections
from dataclasses import dataclass

from junior.contract import AuditRecord, SpendRecord, TurnRecord
from tests.crashes import story
from tests.crashes.people import Shown


@dataclass(frozen=True)
class Evidence:
    posts: list[Shown]
    """Junior's posts or comments, or over MCP the transcript, oldest first."""
    deleted: int
    effects: list[str]
    told: list[str]
    """Each tool result and input that the model was sent."""
    verdicts: int
    """How many Guardian gave."""
    was_cut: bool
    """Whether a reply broke off, which only the budgets count."""
    turns: list[TurnRecord]
    spend: list[SpendRecord]
    audit_log: list[AuditRecord]


def answered(seen):
    lines = _lines(seen)
    if missing := [line for line in story.ANSWERS + story.REPORT if line not in lines]:
        yield f"{len(missing)} lines were never posted, the first of them {missing[0]!r}"
    if unfinished := [(turn.status, turn.error) for turn in seen.turns if turn.status != "completed"]:
        yield f"Turns did not complete: {unfinished}"


def in_order(seen):
    lines = _lines(seen)
    for expected in (story.ANSWERS, story.REPORT):
        posted = list(dict.fromkeys(line for line in lines if line in expected))
        if posted != [line for line in expected if line in posted]:
            yield f"the thread has {posted}"[:300]


def posted_once(seen):
    names = [post.name for post in seen.posts]
    if extra := len(names) - len(set(names)):
        yield f"{extra} too many of {[name[:60] for name, _ in _repeated(names)]}"
    if seen.deleted:
        yield f"{seen.deleted} posted and deleted again"


def done_once(seen):
    yield from (f"{effect} was done {count} times" for effect, count in _repeated(seen.effects))
    reported = {effect for effect in story.EFFECTS if any(f"Did {effect}." in text for text in seen.told)}
    if false := reported - set(seen.effects):
        yield f"the model was told of {false}, which never happened"
    if (silent := set(story.EFFECTS) - reported) and not any("outcome unknown" in text for text in seen.told):
        yield f"the model was told nothing of {silent}"
    if (logged := sum(entry.verdict in ("allow", "approved") for entry in seen.audit_log)) < len(set(seen.effects)):
        yield f"{seen.effects} were done, and the audit log has {logged} writes"


def counted_once(seen):
    if (tokens := sum(turn.usage.input_tokens for turn in seen.turns) % story.OPTIONAL_TOKENS) != story.INPUT_TOKENS:
        yield f"the responses cost {story.INPUT_TOKENS} tokens, and {tokens} were counted"
    # A verdict is lost, with its usage, if the worker dies before it is stored.
    if not seen.verdicts - 2 <= (tokens := sum(turn.usage.output_tokens for turn in seen.turns)) <= seen.verdicts:
        yield f"Guardian's verdicts cost {seen.verdicts} tokens, and {tokens} were counted"
    used = sum(turn.usage.input_tokens + turn.usage.output_tokens for turn in seen.turns)
    charged = sum(each.tokens for each in seen.spend if each.scope == "total")
    if charged < 2 * used or (charged > 2 * used and not seen.was_cut):
        yield f"the Turns used {used} tokens, and the installation's day and month were charged {charged} together"


def breaches(seen):
    """By the name of the check."""
    found = {check.__name__: list(check(seen)) for check in (answered, in_order, posted_once, done_once, counted_once)}
    return {name: "; ".join(words) for name, words in found.items() if words}


def _lines(seen):
    return [line for post in seen.posts for line in post.text.splitlines()]


def _repeated(names):
    return [(name, count) for name, count in collections.Counter(names).items() if count > 1]
