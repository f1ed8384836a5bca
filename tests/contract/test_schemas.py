"""The schemas and their generated types accept the same values, and neither has room for a forbidden field."""

import functools
import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from codegen import schemas
from junior import contract
from junior.contract import wire

SCHEMAS = schemas.load(Path(__file__).parents[2] / "schemas")
OBJECTS = [title for title, schema in SCHEMAS.items() if "properties" in schema]
SOURCES = [schemas.resolve(SCHEMAS, member)["title"] for member in SCHEMAS["Source"]["oneOf"]]

PLACE = {"provider": "slack", "teamId": "T1", "channelId": "C1"}
CONVERSATIONS = ["Conversation", "ConversationRecord", "ConversationReport", "CreateConversation"]
RUNS = ["AgentRun", "Turn", "TurnRecord"]
INPUTS = ["InboundMessage", "MailboxRecord", "SendMessage"]

# A field, a value that it would plausibly have, and the schemas that must refuse it.
FORBIDDEN = [
    ("platform", "slack", SOURCES),
    ("location", PLACE, [*SOURCES, "AssistantMessage"]),
    ("destination", PLACE, [*SOURCES, *CONVERSATIONS, *RUNS, *INPUTS]),
    ("destinationVisibility", "public", OBJECTS),
    ("publishExternally", True, OBJECTS),
    ("sessionSource", {"kind": "web"}, OBJECTS),
    ("delivery", "slack", [*SOURCES, *CONVERSATIONS, *RUNS, *INPUTS, "Message", "MessageRecord"]),
]

PROBES = [None, True, 0, 1, -1, 1.0, 1.5, 10**6, "", " ", "1", "x", "é", "x" * 256, [], ["x"], {}, {"x": 1}]


@functools.cache
def validator(title):
    return schemas.validator(SCHEMAS, title)


def verdicts(title, value):
    """Whether the schema accepts the value, and whether its generated type does."""
    try:
        wire.loads(getattr(contract, title), json.dumps(value))
    except ValidationError:
        return validator(title).is_valid(value), False
    return validator(title).is_valid(value), True


ACCEPTED = (True, True)
REFUSED = (False, False)


def test_source_has_these_kinds():
    assert {SCHEMAS[title]["properties"]["kind"]["const"] for title in SOURCES} == {
        "slack",
        "github",
        "web",
        "mcp",
        "local",
        "resource_event",
        "scheduled_task",
        "event_task",
        "plugin_dispatch",
        "agent_invocation",
    }


@pytest.mark.parametrize(("field", "value", "titles"), FORBIDDEN, ids=[row[0] for row in FORBIDDEN])
def test_a_forbidden_field_is_refused(field, value, titles):
    for title in titles:
        assert field not in SCHEMAS[title]["properties"], title
        for example in SCHEMAS[title]["examples"]:
            assert verdicts(title, {**example, field: value}) == REFUSED, title


@pytest.mark.parametrize("holder", ["InboundMessage", "MailboxRecord", "Message", "MessageRecord", *RUNS])
def test_a_forbidden_field_is_refused_on_a_nested_source(holder):
    example = SCHEMAS[holder]["examples"][0]
    for title in SOURCES:
        source = SCHEMAS[title]["examples"][0]
        assert verdicts(holder, {**example, "source": source}) == ACCEPTED, title
        for field, value, _ in FORBIDDEN:
            assert verdicts(holder, {**example, "source": {**source, field: value}}) == REFUSED, (title, field)


@pytest.mark.parametrize("title", ["Destination", "Location"])
def test_there_is_no_local_place(title):
    assert verdicts(title, PLACE) == ACCEPTED
    assert verdicts(title, {**PLACE, "provider": "local"}) == REFUSED
    assert verdicts(title, {"provider": "local"}) == REFUSED


@pytest.mark.parametrize("title", SCHEMAS)
def test_examples_round_trip(title):
    shape = getattr(contract, title)
    for example in SCHEMAS[title]["examples"]:
        parsed = wire.loads(shape, json.dumps(example))
        assert json.loads(wire.adapter(shape).dump_json(parsed, exclude_none=True)) == example


def test_an_optional_field_may_be_absent_but_not_null():
    for title in OBJECTS:
        schema = SCHEMAS[title]
        for field in schema["properties"].keys() - schema.get("required", []):
            assert verdicts(title, {**schema["examples"][0], field: None}) == REFUSED, (title, field)
    assert verdicts("Conversation", {"conversationId": "c"}) == ACCEPTED


def mutations(value):
    """Copies of a JSON value, each with one change somewhere inside."""
    yield from PROBES
    match value:
        case dict():
            yield {**value, "unknown": 1}
            for key, inner in value.items():
                rest = {name: field for name, field in value.items() if name != key}
                yield rest
                yield {**rest, "".join(f"_{c.lower()}" if c.isupper() else c for c in key): inner}
                yield from ({**value, key: changed} for changed in mutations(inner))
        case list():
            for index, inner in enumerate(value):
                yield from ([*value[:index], changed, *value[index + 1 :]] for changed in mutations(inner))
        case str():
            yield from (value + "\n", "\n" + value, value + " ", value.swapcase(), value[:-1])
        case int() | float():
            yield from (float(value), str(value))


def with_each_field(schema):
    """The first example with each field set, since examples leave optional fields out."""
    for field, shape in schema.get("properties", {}).items():
        for value in [*PROBES, *schemas.resolve(SCHEMAS, shape).get("examples", [])]:
            yield {**schema["examples"][0], field: value}


@pytest.mark.parametrize("title", SCHEMAS)
def test_schema_and_type_agree_on_mutated_examples(title):
    schema = SCHEMAS[title]
    values = [*with_each_field(schema), *(changed for example in schema["examples"] for changed in mutations(example))]
    results = {text: verdicts(title, json.loads(text)) for text in set(map(json.dumps, values))}
    assert {text: result for text, result in results.items() if result not in {ACCEPTED, REFUSED}} == {}
    assert REFUSED in results.values()


@pytest.mark.parametrize(
    ("title", "value", "expected"),
    [
        ("Usage", {"inputTokens": 1.0, "outputTokens": 1, "costUsd": 1}, ACCEPTED),
        ("Usage", {"inputTokens": 1.5, "outputTokens": 1}, REFUSED),
        ("Usage", {"inputTokens": True, "outputTokens": 1}, REFUSED),
        ("Usage", {"inputTokens": 1, "outputTokens": 1, "costUsd": True}, REFUSED),
        ("Usage", {"input_tokens": 1, "output_tokens": 1}, REFUSED),
        ("ConversationId", "c\n", REFUSED),
        ("SlackTs", 1772443800.0001, REFUSED),
        ("Timestamp", "2026-03-02T10:30:00.5+01:00", ACCEPTED),
        ("Timestamp", "2026-03-02T09:30:00Z\n", REFUSED),
        ("Timestamp", "2026-03-02T09:30:00", REFUSED),
        ("Timestamp", "2026-03-02 09:30:00Z", REFUSED),
        ("Timestamp", "2026-02-30T09:30:00Z", REFUSED),
        ("Timestamp", 1772443800, REFUSED),
        ("Timestamp", "2016-12-31T23:59:60Z", REFUSED),
        ("Actor", {"personId": "p", "email": "pat\x00@example.com"}, REFUSED),
        ("Actor", {"personId": "p", "email": "pat\ud800@example.com", "name": "Pat\x00"}, ACCEPTED),
        ("Event", {"resource": "a:b", "related": ["a:\x00\ud800"], "type": "t", "summary": "s"}, REFUSED),
        ("Instructions", "Half a pair: \ud800", ACCEPTED),
        ("Usage", {"inputTokens": 2**70, "outputTokens": 1}, ACCEPTED),
        ("StepRecord", {**SCHEMAS["StepRecord"]["examples"][0], "seq": 2**63}, REFUSED),
    ],
)
def test_where_python_and_json_schema_differ_by_default(title, value, expected):
    assert verdicts(title, value) == expected


@pytest.mark.parametrize(
    ("title", "text", "cause"),
    [
        ("Timestamp", '"0001-01-01T00:00:00+01:00"', "out of range"),
        ("Timestamp", '"9999-12-31T23:59:59-01:00"', "out of range"),
        ("Usage", '{"inputTokens": 1, "outputTokens": 1, "costUsd": 1e400}', "finite number"),
        ("Usage", f'{{"inputTokens": 1, "outputTokens": 1, "costUsd": {10**400}}}', "valid number"),
    ],
    ids=["before-year-1", "after-year-9999", "exponent", "digits"],
)
def test_what_only_the_type_refuses(title, text, cause):
    """These are the exceptions that docs/reference/limits.md states."""
    assert validator(title).is_valid(json.loads(text))
    with pytest.raises(ValidationError, match=cause):
        wire.loads(getattr(contract, title), text)
