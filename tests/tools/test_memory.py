"""Memories: where they surface, how they are found, and who may delete them."""

import re

import pytest

from junior.contract import MemoryRecord
from junior.store.conversations import conversations
from junior.store.db import rows
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Say
from junior.testing.model.server import KEY
from junior.tools.memory import memory
from tests.support import server_logs
from tests.support.team import Junior

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"], scope="module")


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def database_kind(request):
    return request.param


@pytest.fixture(scope="module")
def running(request, database_kind, model_server, slack_server, tmp_path_factory):
    """Not a shared one, since a memory would reach other tests' prompts."""
    url = request.getfixturevalue("postgres").database() if database_kind == "postgres" else None
    with Deployment(tmp_path_factory.mktemp("memory"), model_server.settings, url) as deployment:
        yield Junior(deployment, model_server, slack_server).serve()


@pytest.fixture
def junior(running, model, slack):
    running.hear_slack()
    running.transact(lambda session: session.connection.execute(rows.table(MemoryRecord).delete()))
    with server_logs.clean(running.server):
        yield running


def remember(text, **more):
    return Call("remember", {"text": text} | more)


def texts(*told):
    return re.findall(r"<memory [^>]*>\n(.*)\n</memory>", "\n".join(told))


def surfacing(junior, begin):
    """What the Turn that `begin` starts is told unasked, which must be all that it can find."""
    junior.model.script(Call("searchMemories"), "Done.")
    begin()
    junior.settle()
    request = junior.model.requests[-1]
    assert sorted(texts(*request.parts)) == sorted(texts(request.results[-1]))
    return set(texts(*request.parts))


def on_web(junior, client, visibility=None):
    return surfacing(junior, lambda: client.send(client.create(visibility), "Hello."))


def in_slack(junior, channel, user=None):
    return surfacing(junior, lambda: junior.slack.mention(channel, "Hello.", user))


def listed(junior, client, query=""):
    return [each["text"] for each in junior.call(client, "GET", f"memories{query}")["items"]]


def plant(junior, first, *more):
    """Copies of the first memory, with these texts."""

    def write(session):
        record = rows.get(session, MemoryRecord, first["id"])
        for number, text in enumerate(more):
            rows.insert(session, rows.changed(record, memory_id=f"y_{number}", text=text, created_at=session.now))

    junior.transact(write)


def test_what_was_learned_in_private_surfaces_only_where_its_person_reads_alone(junior, slack):
    workspace = slack.workspace
    channel, group = workspace.add_channel(), workspace.add_channel("secret", kind="group")
    pats, sams = workspace.add_dm(workspace.pat), workspace.add_dm(workspace.sam)
    junior.use(channel, remember("open"), remember("team", team=True))
    junior.use(group, remember("group"))
    _, refused = junior.use(pats, remember("direct"), remember("leak", team=True))
    assert "This place is private" in refused["error"]
    everything, in_company = {"open", "team", "group", "direct"}, {"open", "team"}

    assert in_slack(junior, pats) == on_web(junior, junior.pat) == everything
    assert in_slack(junior, channel) == on_web(junior, junior.pat, "public") == in_company
    assert in_slack(junior, group) == in_slack(junior, workspace.add_channel("few", kind="mpim")) == in_company
    assert in_slack(junior, sams, workspace.sam) == on_web(junior, junior.admin) == {"team"}

    together, sam = junior.pat.create(), junior.sam.conversation(junior.sam.create()).conversation_id
    junior.transact(
        lambda session: conversations.add_participant(session, together, conversations.get(session, sam).creator_id)
    )
    assert surfacing(junior, lambda: junior.pat.send(together, "Hello.")) == in_company

    def task_at(place):
        boss = junior.deployment.client(junior.server, admin=True)  # Pat
        asked = {"instructions": "Hello.", "schedule": {"cron": "0 0 1 1 *"}, "destination": junior.destination(place)}
        task = junior.call(boss, "POST", "scheduled-tasks", asked, 201)
        return surfacing(
            junior, lambda: boss.http.post(f"/api/scheduled-tasks/{task['taskId']}/runs").raise_for_status()
        )

    assert task_at(pats) == everything
    assert task_at(junior.slack.workspace.add_channel(kind="mpim")) == in_company


@on_sqlite
@pytest.mark.parametrize(("visibility", "expected"), [("private", ["direct"]), ("public", [])])
def test_a_child_has_its_parents_readers(junior, model, visibility, expected):
    junior.use(junior.pat.create(), remember("direct"))
    model.script("Looked.", when="<parent-agent-task>")
    model.script(Call("spawnAgent", {"task": "Look."}))
    model.otherwise = "Done."
    junior.pat.send(junior.pat.create(visibility), "Have a look.")
    junior.settle()
    [childs] = [each for each in model.requests if "<parent-agent-task>" in each.parts[-1]]
    assert texts(*childs.parts) == expected


@on_sqlite
def test_privacy_follows_a_channel_one_way(junior, slack):
    channel, group = slack.workspace.add_channel(), slack.workspace.add_channel("secret", kind="group")
    junior.use(channel, remember("open"), remember("team", team=True))
    junior.use(group, remember("group"))
    channel.kind, group.kind = group.kind, channel.kind
    assert in_slack(junior, channel) == in_slack(junior, group) == set()
    assert on_web(junior, junior.pat) == {"open", "team", "group"}
    assert listed(junior, junior.sam) == []
    assert {each["visibility"] for each in junior.call(junior.pat, "GET", "memories")["items"]} == {"private"}


@on_sqlite
def test_the_terminal_has_its_own_and_a_wake_for_nobody_has_only_the_teams(junior, model):
    junior.use(junior.pat.create("public"), remember("open"), remember("team", team=True))
    model.script(remember("terminal"), "Noted.")
    junior.deployment.chat("Remember.")
    assert surfacing(junior, lambda: junior.deployment.chat("Hello.")) == {"terminal", "team"}
    assert (listed(junior, junior.admin), listed(junior, junior.sam)) == (["terminal", "team"], ["team"])

    model.script(remember("outside"), "Done.")
    dispatch = {"plugin": "alerts", "idempotencyKey": "one", "input": "Hello."}
    junior.call(junior.admin, "POST", "dispatches", dispatch, 202)
    junior.settle()
    assert texts(*model.requests[-1].parts) == ["team"]
    assert "acts for nobody" in model.requests[-1].results[0]


def test_people_list_and_delete_theirs_and_nobody_elses(junior, model):
    [own] = junior.use(junior.pat.create(), remember("own"))
    [first] = junior.use(here := junior.pat.create("public"), remember("first", team=True))
    [second] = junior.use(here, remember("second", team=True))
    assert listed(junior, junior.pat) == ["second", "first", "own"]
    assert listed(junior, junior.pat, "?scope=person") == ["own"]
    assert listed(junior, junior.sam) == listed(junior, junior.admin) == ["second", "first"]
    cursor = junior.call(junior.pat, "GET", "memories?limit=2")["nextCursor"]
    assert listed(junior, junior.pat, f"?cursor={cursor}") == ["own"]
    junior.call(junior.pat, "GET", "memories?scope=all", status=422)

    model.script(Say(calls=[Call("forget", own), Call("forget", first)]), "No.")
    junior.sam.ask(here, "Forget them.")
    missing, forbidden = junior.results(2)
    assert "no such memory" in missing["error"]
    assert "creator or an admin" in forbidden["error"]
    for client, which, status in [(junior.admin, own, 404), (junior.sam, first, 403), (junior.admin, first, 204)]:
        junior.call(client, "DELETE", f"memories/{which['id']}", status=status)

    model.guardian_reply = "deny"
    junior.use(here, Call("forget", own), Call("forget", second), remember("third", team=True))
    assert listed(junior, junior.pat) == ["second"]
    junior.call(junior.pat, "DELETE", f"memories/{second['id']}", status=204)
    assert on_web(junior, junior.pat) == set()


def test_search_and_recall_find_the_best_among_many(junior, model):
    [first] = junior.use(junior.pat.create(), remember("Pat DEPLOYED the Ölmühle shop"))
    plant(junior, first, "The shop is blue", *(f"Filler {number}" for number in range(30)))
    queries = ["shop deploys", "öLMÜHLE", "[*]% '", "zebra", "filler"]
    both, one, signs, none, many = junior.use(
        junior.pat.create(), *(Call("searchMemories", {"query": q}) for q in queries)
    )
    assert texts(both) == ["Pat DEPLOYED the Ölmühle shop", "The shop is blue"]
    assert (texts(one), signs, none) == (texts(both)[:1], "None found.", "None found.")
    assert (len(texts(many)), "There are more" in many) == (20, True)

    model.script("Pat.", "Blue.")
    junior.pat.ask(here := junior.pat.create(), "Who deploys?")
    junior.pat.ask(here, "Which colour has a shop?")
    before, after = model.requests[-2:]
    assert after.messages[: len(before.messages)] == before.messages
    assert (texts(*before.parts)[0], len(texts(*before.parts))) == (texts(both)[0], 8)
    assert len(texts(*after.parts)) == len(set(texts(*after.parts)))
    assert "The shop is blue" in texts(*after.parts)


@on_sqlite
def test_limits_repeats_and_secrets(junior):
    here = junior.pat.create()
    first, again, long, blank = junior.use(here, *map(remember, [f"It is {KEY}", f"It is {KEY}\r\n", "x" * 501, " "]))
    assert first == again
    assert "at most 500" in long["error"]
    assert "Bad arguments" in blank["error"]
    assert listed(junior, junior.pat) == ["It is [redacted]"]
    plant(junior, first, *map(str, range(memory.MAX_MEMORIES["person"] - 1)))
    assert "Forget one first" in junior.use(here, remember("One more"))[0]["error"]


@on_sqlite
def test_a_tasks_run_needs_guardian_even_for_its_creators_own_memory(junior, model, slack):
    place = junior.destination(slack.workspace.add_channel())
    asked = {"instructions": "Hello.", "schedule": {"cron": "0 0 1 1 *"}, "destination": place}
    task = junior.call(junior.pat, "POST", "scheduled-tasks", asked, 201)
    model.guardian_reply = "deny"
    model.script(remember("outside"), "Done.")
    junior.pat.http.post(f"/api/scheduled-tasks/{task['taskId']}/runs").raise_for_status()
    junior.settle()
    assert "Guardian denied" in model.requests[-1].results[0]
    assert listed(junior, junior.pat) == []
