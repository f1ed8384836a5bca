"""The short run of the crash suite, the faults that it has found, and proof that each of its checks can fail."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from junior.testing.needs import needs
from tests.crashes import faults
from tests.crashes.faults import Fault
from tests.crashes.suite import Suite

SEED = 1
SAMPLE = {
    ("slack", "sqlite"): ["stall", "disk"],
    ("slack", "postgres"): ["kill", "restart", "model"],
}
AT_THE_WORST_POINTS = [
    "github/postgres/kill/commit:webhook._store/2/before",
    "github/sqlite/kill/github:create_reply/1/after",
    "github/sqlite/github/github:create_comment/1/502-but-stored",
    "mcp/postgres/kill/commit:tools._send/1/after",
]
"""For the other ways in: as an input is committed, and when a comment is made but Junior cannot know that."""
ONCE_FAILED = [
    "slack/sqlite/freeze/commit:leases.extend.renewed_at/3/after",
    "slack/sqlite/slack/slack:auth.test/1/429",
    "slack/sqlite/slack/slack:users.info/5/429",
    "slack/postgres/freeze/slack:chat.postMessage/5/before",
]

SECOND_INPUT_IS_LOST = """
from junior.slack.inbound import intake
receive = intake.receive

async def forget(settings, database, callback):
    if "Ask 2" not in str(callback):
        await receive(settings, database, callback)

intake.receive = forget
"""
SECOND_INPUT_IS_LATE = """
import asyncio
from junior.slack.inbound import intake
from junior.store.slack import inbox
receive, kept = intake.receive, []

async def swap(settings, database, callback):
    if "Ask 2" in str(callback):
        return kept.append(callback)
    await receive(settings, database, callback)
    while "Ask 3" in str(callback) and not await database.read(inbox.is_empty):
        await asyncio.sleep(0.05)
    if "Ask 3" in str(callback):
        await receive(settings, database, kept[0])

intake.receive = swap
"""
THE_THREAD_IS_NOT_READ = """
from junior.slack.outbound import delivery

async def find_nothing(part):
    return None

delivery._PostPart._find_post = find_nothing
"""
THE_ISSUE_IS_NOT_READ = """
from junior.github.outbound import posting

async def find_nothing(*_):
    return []

posting._posted = find_nothing
"""
EVERY_TOOL_IS_RUN_AGAIN = """
from junior.agent.tool import Tool
Tool.repeatable = True
"""
USAGE_IS_ADDED_TWICE = """
from junior.store.conversations import turn_output
add = turn_output.add_usage
turn_output.add_usage = lambda session, turn, reply, **more: add(session, add(session, turn, reply), reply, **more)
"""


@pytest.fixture
def suite(postgres, tmp_path):
    with Suite(tmp_path, postgres) as suite:
        yield suite


def at_once(function, cases):
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(function, cases))


def test_a_fault_of_each_kind_breaks_no_promise(suite):
    needs("disk" in faults.KINDS, "util-linux, for `prlimit`, which fills the disk")
    points = suite.points(list(SAMPLE))
    dealt = list(itertools.islice(faults.deal(SEED, points), 500))
    hands = [[Fault.named(name)] for name in ONCE_FAILED] + [
        [fault for fault in dealt if (fault.way, fault.database, fault.kind) == (*setting, kind)][:5]
        for setting, kinds in SAMPLE.items()
        for kind in kinds
    ]
    play_one_of_each(suite, hands)


def test_a_fault_at_the_worst_point_of_github_or_mcp_breaks_no_promise(suite):
    play_one_of_each(suite, [[Fault.named(name)] for name in AT_THE_WORST_POINTS])


def play_one_of_each(suite, hands):
    played = {}
    at_once(lambda hand: suite.run(iter(hand), 1, 1, played.__setitem__), hands)
    for fault, outcome in played.items():
        assert not outcome.breaches or fault.excuses(outcome), f"--replay {fault}\n{outcome.logs}"
    struck = {fault for fault, outcome in played.items() if outcome.struck}
    assert [list(map(str, hand)) for hand in hands if struck.isdisjoint(hand)] == [], "No trial reached these points"


def test_each_check_fails_on_a_junior_that_is_broken(suite):
    cases = [
        ("slack/sqlite/kill/tool:tag/1/after", EVERY_TOOL_IS_RUN_AGAIN + USAGE_IS_ADDED_TWICE),
        (
            "slack/sqlite/slack/slack:chat.postMessage/1/hang-up-but-stored",
            THE_THREAD_IS_NOT_READ + SECOND_INPUT_IS_LATE,
        ),
        ("slack/sqlite/model/model:scripted/1/500", SECOND_INPUT_IS_LOST),
        ("github/sqlite/github/github:create_reply/1/hang-up-but-stored", THE_ISSUE_IS_NOT_READ),
    ]
    found = at_once(
        lambda case: suite.play(case[0].partition("/")[0], "sqlite", Fault.named(case[0]), case[1]).breaches, cases
    )
    expected = [{"done_once", "counted_once"}, {"posted_once", "in_order"}, {"answered", "counted_once"}]
    assert list(map(set, found)) == [*expected, {"posted_once"}], found
