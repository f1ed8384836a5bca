"""A Junior that is installed in the fake Slack. Take `junior`, which is on SQLite, or `on_each` where SQL matters."""

from contextlib import ExitStack

import pytest

from junior.contract import TaskRecord, WatchRecord
from junior.store.automations import tasks
from junior.store.conversations import leases
from junior.store.db import rows
from junior.testing.deployment import Deployment
from tests.support import server_logs
from tests.support.team import Junior


@pytest.fixture
def private(slack):
    """Pat is in it, and Sam is not."""
    found = slack.workspace.add_channel("secret", kind="group")
    found.members.remove(slack.workspace.sam.id)
    return found


@pytest.fixture(scope="module")
def juniors(model_server, slack_server, tmp_path_factory):
    running = {}
    with ExitStack() as stack:

        def on(kind, postgres):
            if kind not in running:
                settings = model_server.settings | {"AI_ADVISOR_MODEL": "openai-chat:wise"}
                folder = tmp_path_factory.mktemp(f"automations-{kind}")
                deployment = stack.enter_context(Deployment(folder, settings, postgres and postgres.database()))
                running[kind] = Junior(deployment, model_server, slack_server).serve()
            return running[kind]

        yield on


def lent(junior):
    junior.hear_slack()

    def forget(session):
        for task in rows.select(session, TaskRecord, rows.table(TaskRecord).select()):
            tasks.delete(session, task)
        session.connection.execute(rows.table(WatchRecord).delete())
        for conversation_id in leases.due(session, 1000):
            leases.revoke(session, conversation_id)

    with server_logs.clean(junior.server):
        yield junior
        junior.transact(forget)


@pytest.fixture
def junior(juniors, model, scoped):
    yield from lent(juniors("sqlite", None))


@pytest.fixture
def on_each(request, juniors, database_kind, model, scoped):
    yield from lent(
        juniors(database_kind, request.getfixturevalue("postgres") if database_kind == "postgres" else None)
    )


@pytest.fixture
def own(deployment, model, scoped):
    """A Junior of this test's own, with no process started yet."""
    return Junior(deployment, model, scoped)
