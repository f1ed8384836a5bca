"""Reading tables, and choosing the cells that apply."""

import re

import pytest

from junior.testing import scenarios
from junior.testing.scenarios import tables

SOUND = """\
scenarios:
  - name: A greeting
    when:
      - send: {text: Hello}
    model:
      - say: Hi
    then:
      turns: [{status: completed}]
"""

GIVEN = "    given: {location: {provider: slack, teamId: T1, channelId: C1, threadTs: 1.000100}}\n    when:"
SLACK = {"slack-webhook", "slack-socket"}
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


def doing(*actions, given=None):
    table = SOUND.replace("send: {text: Hello}", "\n      - ".join(actions))
    return f"{table}    given: {{{given}}}\n" if given else table


def through(ways, *actions, given=None):
    return doing(*actions, given=given) + f"    through: {ways}\n"


def saved(tmp_path, text):
    path = tmp_path / "table.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_a_bom_and_crlf_change_nothing(tmp_path):
    clean = tables.load(saved(tmp_path, SOUND))
    assert tables.load(saved(tmp_path, "\ufeff\r\n" + SOUND.replace("\n", "\r\n"))) == clean


BROKEN = [
    (SOUND.replace("{text:", "{txet:"), "line 4: scenarios.0.when.0.send.txet: unknown key"),
    (SOUND.replace("send:", "sned:"), "line 4: scenarios.0.when.0.sned: unknown key"),
    (SOUND.replace("{text: Hello}", "{}"), "line 4: an input needs `text` or `files`"),
    (SOUND.replace("    model:", "      - carsh\n    model:"), "line 5: scenarios.0.when.1: Input should be 'release'"),
    (SOUND.replace("say: Hi", "say: no"), 'line 6: scenarios.0.model.0.say: this must be text: quote it, as "no"'),
    (SOUND.replace("say: Hi", "error: 200"), "line 6: scenarios.0.model.0.error: Input should be greater"),
    (SOUND.replace("    when:", GIVEN), 'threadTs: this must be text: quote it, as "1.000100"'),
    (
        SOUND.replace("    when:", GIVEN.replace(", threadTs: 1.000100", "")).replace("send:", "slack:"),
        "line 3: a `slack` action brings its own Location",
    ),
    (SOUND.replace("completed", "done"), "line 8: scenarios.0.then.turns.0.status: Input should be 'running'"),
    (SOUND.replace("turns: [{status: completed}]", "{}"), "line 8: this scenario expects nothing"),
    (SOUND.replace("send: {text: Hello}", "cancel"), "line 4: a scenario must start with an input"),
    (doing("event: {text: A}"), "line 4: a scenario must start with an input"),
    (doing("review: {action: take}"), "line 4: a scenario must start with an input"),
    (doing("web: {text: A}", "review: {action: answer}"), "line 5: an `answer` needs `values`"),
    (doing("web: {text: A}", "review: {action: take, via: slack}"), "line 5: a card needs a channel"),
    (doing("web: {text: A}", "review: {action: take, via: local, actor: sam}"), "line 5: the terminal has no Actor"),
    (doing("scheduledTask: {instructions: A}"), "line 4: a task needs a Destination"),
    (doing("eventTask: {instructions: A}", given="places: [thread]"), "an `event` must come next"),
    (doing("watch: {instructions: A}"), "a Watch needs an `event`"),
    (doing("web: {text: A}", "dispatch: {input: B}"), "line 5: a task or a dispatch makes the Conversation"),
    (doing("send: {text: A}", "event: {text: B}"), "in place of `send`"),
    (doing("dispatch: {input: A}", "slack: {text: B}"), "a `slack` action brings its own Location"),
    (SOUND.replace("turns: [{status: completed}]", "child: {conversation: {}}"), "this scenario expects nothing"),
    (through("all", "web: {text: A}"), "line 4: with `through`, the first action must be a `send`"),
    (through("[email]", "send: {text: A}"), "line 9: scenarios.0.through"),
    (through("all", "send: {text: A}", given="places: [thread]"), "line 9: each way has its own place"),
    (through("all", "send: {actor: sam, text: A}"), "line 9: terminal cannot ask as sam"),
    (through("[watch]", "send: {text: A}", "send: {text: B}"), "line 10: through watch, the entry point under test"),
    (through("[api]", "send: {text: A}", "slack: {text: B}"), "api starts no Slack thread"),
    (through("[terminal]", "send: {text: A}", "disable: asker"), "the terminal is no person"),
    (through("[child]", "send: {text: A}") + "    childModel: [say: B]\n", "`model` and `then` are the child's"),
    (doing("send: {text: A}", given="channel: {id: C1}"), "`channel` and `topic` need Slack"),
    (doing("web: {text: A}", "disable: pat"), "give `visibility: public`"),
    (doing("web: {text: A}", "github: {text: B}"), "a `github` action must come first"),
    (doing("github: {text: A}", given="places: [thread]"), "a `github` action brings its own Location"),
    (doing("web: {text: A}", given="places: [review-thread]"), "only a `github` action can be in a review thread"),
    (through("[api]", "send: {text: A}", "github: {text: B}"), "api starts no issue's Conversation"),
    (through("[github]", "send: {text: A}", given="channel: {id: C1}"), "github is in no Slack channel"),
    (doing("raiseBudget: 5"), "line 4: a scenario must start with an input"),
    (SOUND + "      audit: {outside.writes: []}", "line 9: expected one of login."),
    (SOUND.replace("Hello", r'"\0"'), "line 4: write a NUL"),
    (SOUND + "      turns: []\n", "line 9: each key must be plain text, and given once"),
    (SOUND + SOUND.removeprefix("scenarios:\n"), "line 9: another scenario has this name"),
    (SOUND + "app: {../tools.py: ''}", "line 9: '../tools.py' is not within the app folder"),
    (SOUND + "settings: {DATABASE_URL: 'sqlite:///mine.db'}", "line 9: scenarios run on scratch databases"),
    (SOUND.replace("Hello}", "Hello"), "line 5: expected ',' or '}'"),
    (SOUND + "    outside: [request: GET /builds]\n", "line 9: the app needs $OUTSIDE_URL in one of `settings`"),
    (SOUND.replace("say: Hi", "cut: Hi") + "    realModel: true\n", "line 9: only the fake model can hold, cut"),
    (SOUND + "settings: {A=B: C}", "line 9: 'A=B' is no name for an environment variable"),
    (SOUND + "app: {tools: '', tools/a.py: ''}", "line 9: 'tools/a.py' is within another file"),
    (SOUND.replace("    when:", "\twhen:"), "Line 3 is indented with a tab"),
    (SOUND.replace("name: ", "name:\xa0"), "Line 2 has a no-break space"),
    (f"```yaml\n{SOUND}```", "Line 1 is a Markdown fence"),
    (
        SOUND + "      conversation: {location: {provider: slack, teamId: T1, channelId: C1, threadTs: 1.10}}",
        'threadTs: this must be text: quote it, as "1.10"',
    ),
    ("", "it is empty"),
    (b"\xff\xfe", "can't decode"),
    ("[" * 5000, "nested more than 50 deep"),
    ("&a [*a]", "nested more than 50 deep"),
    (BOMB, "over 200,000 values"),
    ("#" * 2**21, "over 1 MiB"),
]


@pytest.mark.parametrize(("text", "cause"), BROKEN, ids=[cause for _, cause in BROKEN])
def test_a_broken_table_is_refused_with_its_file_place_and_cause(tmp_path, text, cause):
    with pytest.raises(tables.TableError, match=rf"table\.yaml.*{re.escape(cause)}"):
        tables.load(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("actions", "entries"),
    [
        (["send: {text: A}"], {"cli", "http", *SLACK}),
        (["send: {actor: sam, text: A}"], {"http", *SLACK}),
        (["web: {actor: sam, text: A}", "send: {text: B}"], {"cli", "http", *SLACK}),
        (["slack: {text: A}", "web: {text: B}"], SLACK),
        (["send: {text: A}", "slack: {text: B}"], SLACK),
        (["web: {text: A}", "local: {text: B}"], {"http"}),
        (["local: {text: A}"], {"cli"}),
        (["slack: {text: A}", "mcp: {text: B}"], {"mcp"}),
        (["send: {text: A}", "github: {text: B}"], {"github-comment"}),
        (["dispatch: {input: A}", "web: {text: B}"], {"dispatches-api"}),
        (["slack: {text: A}", "event: {text: B}"], {"events-api", "github-webhook", "sentry-webhook"}),
    ],
)
def test_only_cells_that_apply_are_made(tmp_path, actions, entries):
    path = saved(tmp_path, doing(*actions))
    made = [(cell.entry.name, cell.database) for cell in scenarios.cells_of([path])]
    grid = {(entry, database) for entry in entries for database in ("sqlite", "postgres")}
    assert sorted(made) == sorted(grid)


def test_through_makes_one_cell_for_each_way(tmp_path):
    made = scenarios.cells_of([saved(tmp_path, through("all", "send: {text: A}"))], ["sqlite"])
    assert {(cell.name, cell.entry.name): type(cell.scenario.when[0]).__name__ for cell in made} == {
        ("A greeting", "cli"): "SendAction",
        ("A greeting", "http"): "SendAction",
        ("A greeting", "dashboard"): "SendAction",
        ("A greeting", "mcp"): "SendAction",
        ("A greeting", "slack-webhook"): "SendAction",
        ("A greeting", "github-comment"): "SendAction",
        ("A greeting", "scheduler"): "ScheduledTaskAction",
        ("A greeting", "events-api"): "EventTaskAction",
        ("A greeting", "dispatches-api"): "DispatchAction",
        ("A greeting (watch)", "events-api"): "WatchAction",
        ("A greeting (child)", "slack-webhook"): "SendAction",
    }
