"""What a Turn costs, in counts that no clock can upset, and the checks that its short cuts must keep."""

import asyncio
import functools
from collections import Counter

import pytest
import sqlalchemy as sa
from pydantic import ValidationError
from pydantic_ai import messages as ai
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from junior import runtime, tool
from junior.agent.definition import Agent
from junior.contract import InboundMessage, LocalSource, TextInput
from junior.settings import Settings
from junior.store.conversations import conversations, mailbox, steps
from junior.store.db import Database, rows
from junior.worker.feed import Feed

TURNS = 10


@tool(read_only=True)
async def look() -> str:
    return "Seen."


async def answer(messages, _):
    yield {0: DeltaToolCall("look", "{}")} if isinstance(messages[-1].parts[-1], ai.UserPromptPart) else "Done."


@pytest.fixture
def database(tmp_path):
    with Database.open(f"sqlite:///{tmp_path / 'junior.db'}") as database:
        database.transact(lambda session: conversations.create(session, "c"))
        database.transact(lambda session: conversations.change(session, "c", title="Looks"))
        yield database


def converse(database):
    inbound = InboundMessage(source=LocalSource(kind="local"), input=TextInput(type="text", text="Look."))
    agent = Agent(FunctionModel(stream_function=answer), None, "Be brief.", {"look": look})

    async def run():
        async with runtime.working(database, Settings(), agent, Feed(database), only="c") as worker:
            for _ in range(TURNS):
                await database.write(functools.partial(mailbox.admit, conversation_id="c", inbound=inbound))
                await worker.idle()

    asyncio.run(run())


def test_a_turn_commits_its_input_and_each_step_and_the_last_gives_the_lease_back(database):
    commits = []

    class Noting(Database):
        async def write(self, work, *args, **options):
            session, result = await super().write(lambda session: (session, work(session, *args)), **options)
            if session.signals or any(each.lease_token for each in session.locked.values()):
                added = [step.payload.type for step in session.new_steps]
                commits.append((*added, session.locked["c"].lease_token is not None))
            return result

    with Noting(database.engine) as noting:
        converse(noting)

    held = [("user_input", True), ("model_response", True), ("tool_result", True)]
    assert commits == [(False,), *held, ("model_response", False)] * TURNS


def test_budgets_add_one_read_and_one_write_to_each_model_request(database):
    statements = []
    sa.event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    converse(database)

    on_spend = Counter(text.split()[0] for text in statements if "junior_spend" in text)
    assert on_spend == {"SELECT": 2 * TURNS, "INSERT": 2 * TURNS}


def test_steps_read_bit_by_bit_are_those_of_the_whole_epoch(database):
    converse(database)

    def compare(session):
        whole = steps.after(session, "c")
        assert len(whole) == 4 * TURNS
        assert list(steps.backwards(session, "c")) == whole[::-1]
        assert list(steps.of_turn(session, "c", whole[8].turn_id)) == whole[8:12]

    database.transact(compare)


def test_a_change_is_checked_as_a_new_record_is(database):
    record = database.transact(lambda session: conversations.get(session, "c"))

    assert rows.changed(record, title="a\x00b") == type(record)(**vars(record) | {"title": "a\ufffdb"})
    for bad in ({"epoch": -1}, {"epoch": None}, {"epoch": True}, {"visibility": "all"}, {"titel": "Looks"}):
        with pytest.raises(ValidationError):
            rows.changed(record, **bad)


def test_a_refused_write_is_undone_and_quotes_no_value(database):
    def clash(session):
        record = conversations.get(session, "c")
        rows.insert(session, rows.changed(record, conversation_id="other"))
        rows.insert(session, rows.changed(record, title="A secret"))

    with pytest.raises(sa.exc.IntegrityError) as refusal:
        database.transact(clash)

    assert "A secret" not in str(refusal.value)
    assert database.transact(lambda session: conversations.find(session, "other")) is None
