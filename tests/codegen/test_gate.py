"""The breaking-change gate and the drafts of migrations, on edits of the real schemas."""

import copy
import json
import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from codegen import baselines, dialect, migrations, openapi
from codegen.compatibility import gate, snapshots
from codegen.compatibility.changes import merged
from codegen.schemas import SchemaError
from junior.store import migrations as store_migrations
from tests.support.repositories import commit, git

ROOT = Path(__file__).parents[2]
VERSIONS = ROOT / snapshots.VERSIONS
TODAY = date(2030, 6, 1)
GONE = object()
TEXT = {"type": "string"}
REQUEST, READER, ROWS = "a request", "a response's reader", "stored rows"
SEND = "paths|/api/conversations/{conversationId}/messages|post"
POST = "POST /api/conversations/{conversationId}/messages"


@pytest.fixture(scope="module")
def contract():
    return snapshots.of_checkout(ROOT)


def edited(contract, edits):
    """Each key is a path of keys joined by `|`. Each value is the new one, `GONE`, or a function of the old one."""
    changed = copy.deepcopy(contract)
    for path, value in edits.items():
        *parents, last = path.split("|")
        node = changed.openapi if path.startswith(("paths|", "components|")) else changed.schemas
        for key in parents:
            node = node[key]
        if value is GONE:
            del node[last]
        else:
            node[last] = value(node[last]) if callable(value) else value
    return changed


def plus(item):
    return lambda items: [*items, item]


def minus(item):
    return lambda items: [each for each in items if each != item]


def renamed(old, new):
    return lambda fields: {new if name == old else name: schema for name, schema in fields.items()}


def deprecated(day):
    return lambda node: node | {"deprecated": True, "x-deprecation": {"owner": "Pat", "removeAfter": day}}


def lines(old, new):
    return [" ".join(str(change).split()) for change in merged(gate.compare(old, new, TODAY))]


# An edit, then the start of its line, then whom it breaks or what it asks for.
EDITS = [
    ({"SendMessage|properties|tone": TEXT}, "safe SendMessage.tone: added, optional", []),
    ({"Health|properties|up": TEXT, "Health|required": plus("up")}, "safe Health.up: added, required", []),
    (
        {"SendMessage|properties|tone": TEXT, "SendMessage|required": ["tone"]},
        "breaking SendMessage.tone: added, required",
        [REQUEST],
    ),
    ({"SendMessage|required": ["idempotencyKey"]}, "breaking SendMessage.idempotencyKey: now required", [REQUEST]),
    ({"CreateDispatch|required": minus("input")}, "safe CreateDispatch.input: now optional", []),
    ({"Problem|required": minus("detail")}, "breaking Problem.detail: now optional", [READER]),
    ({"Problem|properties|detail": GONE}, "breaking Problem.detail: removed", [READER]),
    ({"SendMessage|properties|idempotencyKey": GONE}, "breaking SendMessage.idempotencyKey: removed", [REQUEST]),
    (
        {"SlackSource|properties": renamed("messageTs", "ts")},
        "breaking SlackSource.messageTs: removed, or renamed to ts",
        [READER, ROWS],
    ),
    ({"TurnRecord|properties|seconds|type": "integer"}, "breaking TurnRecord.seconds: type narrowed", [ROWS]),
    ({"Problem|properties|status|type": "number"}, "breaking Problem.status: type widened", [READER]),
    ({"Problem|properties|status": TEXT}, "breaking Problem.status: type changed from integer to string", [READER]),
    ({"SendMessage|properties|text|maxLength": 9}, "breaking SendMessage.text: maxLength changed", [REQUEST]),
    ({"SendMessage|properties|idempotencyKey|maxLength": 999}, "safe SendMessage.idempotencyKey: maxLength", []),
    ({"SendMessage|properties|idempotencyKey|minLength": 2}, "breaking SendMessage.idempotencyKey: minL", [REQUEST]),
    ({"SendMessage|properties|text|pattern": "^a"}, "breaking SendMessage.text: pattern changed", [REQUEST]),
    ({"CreateDispatch|properties|input|pattern": GONE}, "safe CreateDispatch.input: pattern changed", []),
    ({"SendMessage|properties|text|enum": ["hi"]}, 'breaking SendMessage.text: now limited to "hi"', [REQUEST]),
    ({"SendMessage|properties|text|not": {"const": "x"}}, "breaking SendMessage.text: not changed", [REQUEST]),
    ({"Problem|properties|status|maximum": 999}, "breaking Problem.status: maximum changed from 599 to 999", [READER]),
    ({"Timestamp|format": GONE}, "breaking Timestamp: format changed", [REQUEST, READER, ROWS]),
    ({"TurnRecord|properties|waitingOn|items|maxLength": 1}, "breaking TurnRecord.waitingOn[]: maxLength", [ROWS]),
    ({"TurnStatus|enum": minus("paused")}, 'breaking TurnStatus: value "paused" removed', [REQUEST, READER, ROWS]),
    ({"TurnStatus|enum": plus("queued")}, 'safe TurnStatus: value "queued" added', ["a new format"]),
    ({"ProblemCode|enum": plus("teapot")}, 'safe ProblemCode: value "teapot" added', []),
    ({"Source|oneOf": minus({"$ref": "#/$defs/WebSource"})}, "breaking Source: member web removed", [READER, ROWS]),
    (
        {
            "PigeonSource": {"title": "PigeonSource", "properties": {"kind": {"const": "pigeon"}}},
            "Source|oneOf": plus({"$ref": "#/$defs/PigeonSource"}),
        },
        "safe Source: member pigeon added",
        ["a new format"],
    ),
    ({"Schedule|oneOf": plus(TEXT)}, "breaking Schedule: member string added", [READER]),
    ({"SlackSource|properties|edited": TEXT}, "safe SlackSource.edited: added, optional", ["a new format"]),
    ({"TurnRecord|properties|mood": TEXT}, "safe TurnRecord.mood: added, optional", ["a new format"]),
    ({"TurnRecord|required": plus("footnote")}, "breaking TurnRecord.footnote: now required", [ROWS]),
    ({"TurnRecord|properties": renamed("footnote", "footer")}, "breaking TurnRecord.footnote: removed", [ROWS]),
    (
        {"TurnRecord|properties": renamed("footnote", "footer"), "TurnRecord|x-sql|columns": {"footer": "footnote"}},
        "safe TurnRecord.footnote: renamed to footer, in the same column",
        [],
    ),
    ({"TurnRecord|x-sql|columns": {"footnote": "footer"}}, "breaking TurnRecord.footnote: moved", [ROWS]),
    ({"TurnRecord|x-sql|table": "junior_work"}, "breaking TurnRecord: table junior_turns removed", [ROWS]),
    ({"TurnRecord|x-sql|primaryKey": plus("seq")}, "breaking TurnRecord: primary key (turn_id) removed", [ROWS]),
    ({"TurnRecord|x-sql|indexes": plus({"columns": ["seq"]})}, "safe TurnRecord: index (seq) added", []),
    (
        {"TurnRecord|x-sql|indexes": plus({"columns": ["seq"], "unique": True})},
        "breaking TurnRecord: unique index (seq) added",
        [ROWS],
    ),
    ({"AgentRun|properties|turnId": GONE}, "breaking AgentRun.turnId: removed", ["a program that uses it"]),
    ({"ChatResult": GONE}, "breaking ChatResult: type removed", ["a program that uses it"]),
    (
        {"ScenarioTable|properties|owner": TEXT, "ScenarioTable|required": plus("owner")},
        "breaking ScenarioTable.owner: added, required",
        ["a scenario table"],
    ),
    ({SEND: GONE}, f"breaking {POST}: route removed", [REQUEST]),
    ({"paths|/ping": {"get": {"responses": {}}}}, "safe GET /ping: route added", []),
    ({f"{SEND}|operationId": "say"}, f"breaking {POST}: operationId changed", ["a program that uses it"]),
    ({f"{SEND}|security": []}, f"safe {POST}: security changed", []),
    ({"paths|/health|get|security": GONE}, "breaking GET /health: security changed", [REQUEST]),
    ({f"{SEND}|responses": renamed("202", "200")}, f"breaking {POST} response.202: removed", [READER]),
    (
        {f"{SEND}|requestBody|content": renamed("application/json", "text/json")},
        f"breaking {POST} request.body.application/json: removed",
        [REQUEST],
    ),
    (
        {f"{SEND}|parameters": [{"name": "dry", "in": "query", "schema": TEXT}]},
        f"safe {POST} request.query.dry: added, optional",
        [],
    ),
    (
        {f"{SEND}|parameters": [{"name": "X-Why", "in": "header", "required": True, "schema": TEXT}]},
        f"breaking {POST} request.header.x-why: added, required",
        [REQUEST],
    ),
    (
        {"components|parameters|limit|schema|maximum": 100},
        "breaking GET /api/conversations request.query.limit: maximum changed from 200 to 100",
        [REQUEST],
    ),
    (
        {"components|parameters|limit|schema|default": 5},
        "breaking GET /api/conversations request.query.limit: default changed from 50 to 5",
        [REQUEST],
    ),
    (
        {"Problem|properties|title": deprecated("2031-01-01")},
        "safe Problem.title: deprecated by Pat, may go after 2031-01-01",
        [],
    ),
]


@pytest.mark.parametrize(("edits", "start", "parties"), EDITS, ids=[start for _, start, _ in EDITS])
def test_an_edit_gets_its_verdict(contract, edits, start, parties):
    report = lines(contract, edited(contract, edits))

    [line] = [line for line in report if line.startswith(start)]
    consequence = line.partition("; ")[2]
    assert all(party in consequence for party in parties)
    assert bool(consequence) == bool(parties)
    assert all((party in consequence) == (party in parties) for party in (REQUEST, READER, ROWS))
    assert report[0].split()[0] == start.split()[0]


def test_what_no_value_can_tell_apart_is_no_change(contract):
    edits = {
        "SendMessage|description": "Other words.",
        "TurnStatus|enum": lambda values: values[::-1],
        "Source|oneOf": lambda members: members[::-1],
        "SlackSource|properties|messageTs": contract.schemas["SlackTs"],
    }
    assert lines(contract, edited(contract, edits)) == []


@pytest.mark.parametrize(
    ("place", "day", "verdict"),
    [
        ("Problem|properties|title", "2030-05-31", "safe"),
        ("Problem|properties|title", "2030-06-01", "breaking"),
        (SEND, "2030-05-31", "safe"),
        (SEND, "2030-06-01", "breaking"),
        ("SlackSource|properties|messageTs", "2030-05-31", "breaking"),
    ],
)
def test_what_is_deprecated_may_go_after_its_day_unless_it_is_stored(contract, place, day, verdict):
    [line] = lines(edited(contract, {place: deprecated(day)}), edited(contract, {place: GONE}))

    assert line.startswith(verdict)
    assert f"deprecated by Pat, may go after {day}" in line


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ({"deprecated": True}, "x-deprecation"),
        ({"x-deprecation": {"owner": "Pat", "removeAfter": "2031-01-01"}}, "deprecated"),
        ({"deprecated": True, "x-deprecation": {"removeAfter": "2031-01-01"}}, "owner"),
        ({"deprecated": True, "x-deprecation": {"owner": "Pat", "removeAfter": "soon"}}, "date"),
    ],
)
def test_a_deprecation_names_its_owner_and_its_day(tmp_path, marks, cause):
    faults = dialect.SCHEMA_FILE.iter_errors({"properties": {"old": TEXT | marks}})
    assert any(cause in fault.message and fault.json_path.startswith("$.properties.old") for fault in faults)

    (tmp_path / "openapi.yaml").write_text(json.dumps({"paths": {"/old": {"get": marks}}}))
    with pytest.raises(SchemaError, match=f"in a deprecation: .*{cause}"):
        openapi.read(tmp_path / "openapi.yaml")


def test_an_old_migration_may_not_be_edited(contract):
    changed = copy.deepcopy(contract)
    changed.migrations[min(changed.migrations)] += "# tidied\n"

    assert lines(contract, changed) == [f"breaking {min(contract.migrations)}: migration edited; breaks stored rows"]


GROWTH = {
    "TurnRecord|properties|seenAt": {"$ref": "#/$defs/Timestamp"},
    "TurnRecord|properties|cause": {"$ref": "#/$defs/Source"},
    "TurnRecord|properties|reviewerId": TEXT,
    "TurnRecord|x-sql|foreignKeys|reviewerId": "junior_people.person_id",
    "TurnRecord|x-sql|indexes": lambda indexes: [
        *({**index, "where": "status = 'paused'"} if "where" in index else index for index in indexes),
        {"columns": ["seenAt"], "where": "seen_at IS NOT NULL"},
    ],
    "PigeonRecord": {
        "x-sql": {"table": "junior_pigeons", "primaryKey": ["name"], "indexes": [{"columns": ["laps"]}]},
        "required": ["name"],
        "properties": {"name": TEXT, "laps": {"type": "integer"}},
    },
}


def test_a_draft_brings_a_database_up_to_the_records(contract, database_url, tmp_path):
    versions = shutil.copytree(VERSIONS.parent, tmp_path / "migrations") / "versions"
    grown = edited(contract, GROWTH).schemas
    assert migrations.missing(contract.schemas, versions) == []
    assert "the new column seen_at has no migration" in "".join(map(str, migrations.missing(grown, versions)))

    path, source = migrations.draft(grown, versions, "Pigeons and reviewers")
    path.write_text(source)

    assert path.name == f"{len(contract.migrations) + 1:04}_pigeons_and_reviewers.py"
    assert migrations.missing(grown, versions) == []
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    store_migrations.upgrade(engine)
    with engine.begin() as connection:
        config = store_migrations.alembic_config(connection)
        config.set_main_option("script_location", str(versions.parent))
        command.upgrade(config, "head")
    made = sa.inspect(engine)
    types = {column["name"]: str(column["type"]) for column in made.get_columns("junior_turns")}
    assert (types["seen_at"], types["cause"]) == (types["created_at"], "TEXT")
    assert ["reviewer_id"] in [key["constrained_columns"] for key in made.get_foreign_keys("junior_turns")]
    assert "paused" in str(
        [str(where) for index in made.get_indexes("junior_turns") for where in index["dialect_options"].values()]
    )
    assert [index["name"] for index in made.get_indexes("junior_pigeons")] == ["junior_pigeons_by_laps"]


@pytest.mark.parametrize(
    ("edits", "name", "cause"),
    [
        (GROWTH, "../elsewhere", "name is a letter"),
        ({"TurnRecord|properties|footnote": GONE}, "drop", "junior_turns: dropping the column footnote cannot"),
        ({"TurnRecord|properties|footnote|type": "integer"}, "alter", "altering the column footnote cannot"),
        ({"TurnRecord|properties|mood": TEXT, "TurnRecord|required": plus("mood")}, "add", "required column mood"),
        ({"TurnRecord|x-sql|foreignKeys|footnote": "junior_no.id"}, "key", "junior_no.id leads to no column"),
    ],
)
def test_a_draft_is_refused_with_its_cause(contract, edits, name, cause):
    with pytest.raises(SchemaError, match=cause):
        migrations.draft(edited(contract, edits).schemas, VERSIONS, name)


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def python(checkout, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(checkout / "src")}
    return subprocess.run(
        [sys.executable, *arguments], cwd=checkout, env=environment, capture_output=True, text=True, timeout=600
    )


@pytest.fixture
def checkout(tmp_path):
    for folder in ("codegen", "schemas", "src", "scenarios", "docs", "clients"):
        if (ROOT / folder).exists():
            shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("node_modules", ".*"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, tmp_path)
    git(tmp_path, "init", "--quiet")
    commit(tmp_path)
    return tmp_path


def test_renaming_message_ts_fails_both_checks_and_the_gate_names_it(checkout):
    for path in (checkout / "schemas").rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b'"messageTs"', b'"ts"'))

    against = python(checkout, "-m", "codegen", "--against", "HEAD")
    check = python(checkout, "-m", "codegen", "--check")

    assert (against.returncode, check.returncode) == (1, 1)
    assert "breaking  SlackSource.messageTs: removed, or renamed to ts; breaks " in against.stdout
    assert "src/junior/contract/core.py does not match the schemas" in check.stderr
    assert git(checkout, "status", "--short", "src") == ""


def test_a_new_stored_value_needs_a_migration_though_no_table_changes(checkout, capsys):
    replace(checkout / "schemas/core/turn-status.json", '"paused",', '"paused", "queued",')
    assert not gate.report(checkout, "HEAD")
    assert "a new format has no migration" in capsys.readouterr().out

    path, source = migrations.draft(snapshots.of_checkout(checkout).schemas, checkout / snapshots.VERSIONS, "queued")
    path.write_text(source)
    assert gate.report(checkout, "HEAD")


STORE_A_TURN = """
import json, sqlalchemy as sa
from junior.contract import TurnRecord, wire
from junior.store import migrations
from junior.store.db import rows
from junior.store.db import Session
from junior.store.transfer import lines

example = json.load(open("schemas/records/turn.json"))["examples"][0]
engine = sa.create_engine("sqlite:///junior.db")
migrations.upgrade(engine)
with engine.begin() as connection:
    session = Session(connection)
    turn = rows.insert(session, wire.parse(TurnRecord, example | {"footer": "a", "mood": "calm"}))
    rows.update(session, turn, footer="b")
    turn = rows.find(session, TurnRecord, rows.table(TurnRecord).c.footer == "b")
    print(turn.footer, turn.mood, *connection.exec_driver_sql("SELECT footnote, mood FROM junior_turns").one())
print(lines.parse(json.dumps({"turn": example | {"footnote": "exported"}}).encode()).footer)
"""


def test_a_record_gains_a_field_and_keeps_an_old_column_under_a_new_name(checkout):
    path = checkout / "schemas/records/turn.json"
    record = json.loads(path.read_bytes())
    record["properties"] = renamed("footnote", "footer")(record["properties"])
    record["properties"]["mood"] = deprecated("2031-01-01")(TEXT)
    record["x-sql"]["columns"] = {"footer": "footnote"}
    path.write_text(json.dumps(record))

    drafted = python(checkout, "-m", "codegen", "--migration", "turn_mood")
    assert (drafted.returncode, drafted.stderr) == (0, "")
    assert drafted.stdout.endswith("_turn_mood.py\n")

    stored = python(checkout, "-W", "error::DeprecationWarning", "-c", STORE_A_TURN)
    assert (stored.stdout, stored.stderr) == ("b calm b calm\nexported\n", "")
    assert gate.report(checkout, "HEAD")


def test_a_second_rename_breaks_the_exports_that_hold_the_name_between(contract):
    def rename(contract, old, new):
        return edited(
            contract, {"TurnRecord|properties": renamed(old, new), "TurnRecord|x-sql|columns": {new: "footnote"}}
        )

    once = rename(contract, "footnote", "footer")

    assert lines(once, rename(once, "footer", "foot")) == [
        "breaking TurnRecord.footer: renamed to foot, in the same column; breaks stored rows"
    ]


@pytest.fixture
def project(tmp_path):
    """A repository of one schema, whose first commit has none."""
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    (tmp_path / "DEVELOPERS.md").write_text("Released commit for each format version: none yet\n\nMore.\n")
    commit(tmp_path)
    (tmp_path / snapshots.VERSIONS).mkdir(parents=True)
    (tmp_path / "schemas").mkdir()
    shutil.copy(ROOT / "schemas/core/turn-status.json", tmp_path / "schemas")
    commit(tmp_path)
    return tmp_path


def test_ci_reports_a_break_and_fails_on_it_once_there_is_a_release(project, capsys):
    release = git(project, "rev-parse", "HEAD")
    assert baselines.check(project)
    assert "has no schemas" in capsys.readouterr().out

    replace(project / "schemas/turn-status.json", '"paused",', "")
    commit(project)
    assert baselines.check(project)
    assert 'breaking  TurnStatus: value "paused" removed' in capsys.readouterr().out

    replace(project / "DEVELOPERS.md", "none yet", f"1: `{release}`")
    commit(project)
    assert not baselines.check(project)
    assert capsys.readouterr().out.endswith(f"Against {release}: 1 breaking, 0 safe.\n")

    replace(project / "DEVELOPERS.md", release, "format-1.sql")
    with pytest.raises(snapshots.GitError, match=r"format-1\.sql is not in this checkout"):
        baselines.check(project)
    (project / "format-1.sql").touch()
    assert baselines.released(project) == ["HEAD"]
    added = commit(project)
    commit(project)
    assert baselines.released(project) == [added]

    replace(project / "DEVELOPERS.md", "format-1.sql", "the last one")
    with pytest.raises(snapshots.GitError, match="commit hashes"):
        baselines.check(project)


BREAKS = "# Changelog\n\n| Break | Upgrade step |\n|---|---|\n"
ANNOUNCED = BREAKS + "| `TurnStatus` has no `paused`. | Read `waitingOn`. |\n"


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        (ANNOUNCED, True),
        ("\ufeff" + ANNOUNCED.replace("\n", "\r\n"), True),
        (BREAKS + "| `TurnStatus` has no `paused`. | |\n", False),
        (BREAKS + "| `TurnStatus` has no `paused`. | - |\n", False),
        (BREAKS + "| `TurnStatus` has no `paused`. |\n", False),
        (BREAKS + "| `Turn` has changed. | Read its `TurnStatus`. |\n", False),
        (BREAKS + "\n- `TurnStatus` has no `paused`. Read `waitingOn`.\n", False),
        (ANNOUNCED.replace("Upgrade step", "Why"), False),
    ],
)
def test_a_break_passes_only_if_the_changelog_names_it_with_an_upgrade_step(project, text, passes):
    replace(project / "schemas/turn-status.json", '"paused",', "")
    (project / "CHANGELOG.md").write_bytes(text.encode())

    assert gate.report(project, "HEAD") == passes


def test_a_changelog_row_excuses_no_later_break(project, capsys):
    release = git(project, "rev-parse", "HEAD")
    replace(project / "schemas/turn-status.json", '"paused",', "")
    (project / "CHANGELOG.md").write_text(ANNOUNCED)
    later = commit(project)
    assert gate.report(project, release)
    assert capsys.readouterr().out.endswith("1 breaking (1 allowed by the changelog), 0 safe.\n")

    replace(project / "schemas/turn-status.json", '"failed",', "")
    assert not gate.report(project, later)


@pytest.mark.parametrize(
    ("edits", "name", "is_excused"),
    [
        ({SEND: GONE}, POST, True),
        ({SEND: GONE}, "sendMessage", True),
        ({SEND: GONE}, "getHealth", False),
        ({"TurnStatus|enum": minus("paused")}, "TurnStatus", False),
        ({"TurnRecord|properties|footnote": GONE}, "TurnRecord.footnote", False),
        ({"ExportLine": GONE}, "ExportLine", False),
    ],
)
def test_the_changelog_can_excuse_a_route_and_never_stored_data(contract, edits, name, is_excused):
    breaks = [change for change in merged(gate.compare(contract, edited(contract, edits), TODAY)) if change.breaks]

    assert [change.is_excused({name}) for change in breaks] == [is_excused]


def test_a_base_binds_only_if_it_comes_after_a_release(project):
    status = project / "schemas/turn-status.json"
    git(project, "switch", "--quiet", "--create", "work")
    replace(status, '"paused",', "")
    replace(project / "DEVELOPERS.md", "none yet", "1: `format-1.sql`")
    (project / "format-1.sql").touch()
    commit(project)
    assert baselines.check(project)

    replace(status, '"failed",', '"failed", "later",')
    commit(project)
    git(project, "branch", "--force", "main")
    replace(status, ' "later",', "")
    commit(project)
    assert not baselines.check(project)


def test_the_base_is_the_fork_from_main_or_else_the_commit_before(project, tmp_path_factory):
    fork = git(project, "rev-parse", "HEAD")
    git(project, "switch", "--quiet", "--create", "work")
    before = commit(project)
    commit(project)
    assert baselines.base(project) == fork

    for option, base in [("--no-single-branch", fork), ("--single-branch", before), ("--depth=1", "HEAD")]:
        clone = tmp_path_factory.mktemp("clone")
        git(clone, "clone", "--quiet", option, project.as_uri(), ".")
        assert baselines.base(clone) == base


def test_a_commit_is_read_as_data(project):
    revision = project / snapshots.VERSIONS / "0001_first.py"
    revision.write_text(f"open({str(project / 'ran')!r}, 'w').close()\n")
    schema = project / "schemas/turn-status.json"
    clean = schema.read_bytes()
    schema.write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"))
    commit(project)
    revision.unlink()
    schema.write_bytes(clean)

    old = snapshots.of_commit(project, "HEAD")
    new = snapshots.of_checkout(project)

    assert lines(old, new) == ["breaking 0001_first.py: migration removed; breaks stored rows"]
    assert not gate.report(project, "HEAD")
    assert not (project / "ran").exists()


@pytest.mark.parametrize("ref", ["nowhere", "--all", ""])
def test_an_unknown_ref_is_named(project, ref):
    with pytest.raises(snapshots.GitError, match="is not a commit in this clone"):
        gate.report(project, ref)


@pytest.mark.parametrize("is_sent", [True, False])
def test_an_object_may_become_a_union_whose_members_have_the_fields_that_it_required(contract, is_sent):
    old = edited(contract, {"Destination": contract.schemas["SlackDestination"] | {"title": "Destination"}})
    new = edited(contract, {"GithubDestination|properties|teamId|readOnly": is_sent})
    verdict = (
        "safe Destination: member github added;"
        if is_sent
        else "breaking Destination: member github added, without teamId;"
    )
    assert [line.startswith(verdict) for line in lines(old, new)] == [True]
