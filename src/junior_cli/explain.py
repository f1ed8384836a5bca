"""`junior check --person`: what one person may do in one channel, asked of the functions that enforce it."""

import asyncio
import contextlib
import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from junior import runtime, settings
from junior.agent import app
from junior.agent.calls import rulings
from junior.agent.calls.rulings import Ruling
from junior.agent.tool import Tool, Use
from junior.errors import Invalid, SetupError
from junior.plugins import manifests
from junior.plugins.catalogue import Catalogue
from junior.policy import rules
from junior.policy.file import CHANNEL_ID
from junior.settings import Settings
from junior.slack import client, payloads
from junior.slack.destinations import Places
from junior.slack.members import membership
from junior.store import access
from junior.store.budgets import ledger, subjects, wording
from junior.store.db import Database, Session
from junior.store.people import groups, people
from junior.tools import names
from junior_cli import columns, tokens

_Line = tuple[str, str]


@dataclass(frozen=True)
class _Question:
    who: str
    """An address, or `terminal`."""
    channel_id: str | None
    in_slack: tuple[payloads.User, payloads.Bot] | None
    settings: Settings
    catalogue: Catalogue
    app_tools: tuple[Tool, ...]


class _Answered(Exception):
    """Carries the answer out of a transaction that must not commit, since it may have made the person up."""

    def __init__(self, lines: list[_Line]) -> None:
        self.lines = lines


def run(person: str | None, channel: str | None) -> None:
    if person is None:
        raise SetupError("--channel needs --person EMAIL")
    who = rules.TERMINAL if person.strip().lower() == rules.TERMINAL else tokens.parse_email(person).lower()
    configured, catalogue = settings.load(), runtime.load_catalogue(functools.partial(print, file=sys.stderr))
    with Database.open(configured.database_url, runtime.load_policy(catalogue)) as database:
        channel_id, in_slack = asyncio.run(_look_up(database, configured, who, channel))
        try:
            database.transact(_answer, _Question(who, channel_id, in_slack, configured, catalogue, app.load().tools))
        except _Answered as answer:
            print(columns.table(answer.lines[0], answer.lines[1:]))


async def _look_up(
    database: Database, configured: Settings, who: str, channel: str | None
) -> tuple[str | None, tuple[payloads.User, payloads.Bot] | None]:
    """The channel's id, and what Slack says of the person, if it is set up and knows them."""
    async with client.connected(configured) as slack:
        try:
            channel_id = None if channel is None else await _channel_id(Places(slack, database), channel.strip())
            if slack is None or who == rules.TERMINAL:
                return channel_id, None
            for group_id in rules.slack_group_ids(database.policy):
                await membership.Membership(slack, database).confirm_group(group_id)
            with contextlib.suppress(client.PermanentError):
                user = (await slack.ask(payloads.UserInfo, "users.lookupByEmail", email=who)).user
                return channel_id, (user, await slack.bot())
        except (client.SlackError, Invalid) as error:
            raise SetupError(f"Slack cannot say who or where that is: {error}") from None
    return channel_id, None


async def _channel_id(places: Places, typed: str) -> str:
    if CHANNEL_ID.fullmatch(typed.upper()):
        return typed.upper()
    if not places.has_slack:
        raise SetupError("--channel: give its id, such as C0123ABCD, since Slack is not set up to look a name up")
    return await places.channel_id(access.TERMINAL, typed)


def _answer(session: Session, question: _Question) -> None:
    if question.in_slack:
        membership.record(session, *question.in_slack)
    asker_id = question.who if question.who == rules.TERMINAL else people.with_email(session, question.who).person_id
    raise _Answered(list(_lines(session, question, asker_id)))


def _lines(session: Session, question: _Question, asker_id: str) -> Iterator[_Line]:
    elsewhere = "in the terminal" if asker_id == rules.TERMINAL else "in the dashboard and the API"
    where = f"in {question.channel_id}" if question.channel_id else elsewhere
    try:
        caller = access.asker(session, asker_id)
    except access.NotMember as error:
        yield "Person", f"{question.who} may do nothing. They are told: {error}"
        return
    standing = "an outsider" if caller.outsider else "an admin" if caller.admin else "a member"
    if cause := access.refusal(session, caller, access.Ask(question.channel_id)):
        yield "Person", f"{question.who} is {standing}, and may not ask {where}. {cause}"
        return
    yield "Person", f"{question.who} is {standing}, and may ask {where}."
    is_in = functools.partial(groups.includes, session, person_id=caller.person_id, admin=caller.admin)
    yield "Groups", ", ".join(name for name in session.policy.groups or {} if is_in([name])) or "None."
    yield from _uses(session, question, asker_id)
    if approves := [key for key, approvers in _approvers(session) if not caller.outsider and is_in(approvers)]:
        yield "Approves", f"Other people's calls under {', '.join(approves)}."
    if question.channel_id and (instructions := rules.instructions(session.policy, question.channel_id)):
        yield "Instructions", " ".join(instructions.split())
    channel = [subjects.Subject("channel", question.channel_id)] if question.channel_id else []
    for budget in ledger.current(
        session, [subjects.Subject("person", asker_id), *channel, subjects.TOTAL], question.settings.junior_timezone
    ):
        yield "Budget", f"{wording.amount(budget.spent, budget.unit)} spent of {wording.limit(budget)}."


def _uses(session: Session, question: _Question, asker_id: str) -> Iterator[_Line]:
    def ruling(use: Use, *, is_write: bool = False) -> Ruling | None:
        verdicts = question.settings.junior_tool_verdicts
        return rulings.for_askers(session, verdicts, [asker_id], question.channel_id, use, is_write=is_write)

    for name, plugin in question.catalogue.plugins.items():
        ways = {"API": ("httpRequest", manifests.domains(plugin)), "MCP": ("callMcpTool", plugin.mcp)}
        for way, use in ((way, Use(tool, name)) for way, (tool, exists) in ways.items() if exists):
            reads, writes = ruling(use), ruling(use, is_write=True)
            if reads and reads.verdict == "deny":
                yield f"Plugin {name} ({way})", _describe(reads)
            else:
                yield (
                    f"Plugin {name} ({way})",
                    f"Reads: {_describe(reads or rulings.ALLOW)} Writes: {_describe(writes)}",
                )
    for tool in question.app_tools:
        fixed = ruling(Use(tool.name, from_app=True))
        yield f"Tool {tool.name}", _describe(fixed or (rulings.ALLOW if tool.read_only else None))
    own = sorted(names.BUILT_IN.difference(rules.PLUGIN_TOOLS, (tool.name for tool in question.app_tools)))
    fixed_ones = [(name, each) for name in own if (each := ruling(Use(name)))]
    yield from ((f"Tool {name}", _describe(each)) for name, each in fixed_ones)
    if len(fixed_ones) < len(own):
        yield "Other tools", "Allowed. Guardian judges the calls that are risky."


def _approvers(session: Session) -> Iterator[tuple[str, list[str]]]:
    return (
        (f"{section}.{name}", rule.approvers) for section, name, rule in rules.usage(session.policy) if rule.approvers
    )


def _describe(ruling: Ruling | None) -> str:
    if ruling is None:
        return "Guardian judges each."
    outcome = {"allow": "Allowed.", "ask": "Needs approval.", "deny": "Refused."}[ruling.verdict]
    return f"{outcome} {ruling.reason}".strip()
