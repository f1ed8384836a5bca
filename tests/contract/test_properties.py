"""For values generated from each schema: its type gives the same verdict, and a record comes back as it was stored."""

import functools
import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from codegen import schemas
from junior import contract
from junior.contract import wire
from junior.store.db import Database, Session, rows

SCHEMAS = schemas.load(Path(__file__).parents[2] / "schemas")
RECORDS = [title for title, schema in SCHEMAS.items() if "x-sql" in schema]

# One fault in a shared type fails many schemas, and shrinking each would take minutes.
UNSHRUNK = settings(phases=[Phase.generate])

AWKWARD = "\x00\ud800\udc00\n\r\t \x7f\x85\xa0\u2028\ufeff\ufffd\U0001f600é٣'\"\\%"
CHARACTERS = st.characters(exclude_categories=[])
EDGES_OF_TIME = ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "2026-03-02t09:30:00.123456789z"]

# A day from each end, as an offset could take a time out of range. test_schemas.py has that difference.
TIMES = st.sampled_from(EDGES_OF_TIME) | st.builds(
    lambda time, minutes: time.astimezone(timezone(timedelta(minutes=minutes))).isoformat(),
    st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30), timezones=st.just(UTC)),  # noqa: DTZ001
    st.integers(-1439, 1439),
)


@functools.cache
def named(title):
    return st.deferred(lambda: values(SCHEMAS[title]))


def values(schema):
    """Values that the schema mostly accepts, with a liking for its limits."""
    match schema:
        case {"$ref": reference}:
            return named(reference.removeprefix(schemas.DEFS))
        case {"const": value}:
            return st.just(value)
        case {"enum": choices}:
            return st.sampled_from(choices)
        case {"oneOf": members} | {"anyOf": members}:
            return st.one_of([values(member) for member in members])
        case {"properties": properties}:
            fields = {name: values(field) for name, field in properties.items()}
            return st.fixed_dictionaries(
                {name: fields.pop(name) for name in schema.get("required", [])}, optional=fields
            )
        case {"type": "object"}:
            return st.dictionaries(st.text(max_size=5), values(schema.get("additionalProperties", True)), max_size=2)
        case {"type": "array"}:
            fewest = schema.get("minItems", 0)
            return st.lists(values(schema.get("items", True)), min_size=fewest, max_size=fewest + 2)
        case {"format": "date-time"}:
            return TIMES
        case {"pattern": pattern}:
            return st.from_regex(pattern, fullmatch=pattern.startswith("^"))
        case {"type": "string"}:
            lengths = {"min_size": schema.get("minLength", 0), "max_size": schema.get("maxLength")}
            return st.text(CHARACTERS, **lengths) | st.text(AWKWARD, **lengths)
        case {"type": "integer"}:
            least, most = schema.get("minimum", -(2**70)), schema.get("maximum", 2**70)
            return st.sampled_from([most, least]) | st.integers(least, most)
        case {"type": "number"}:
            return st.floats(schema.get("minimum"), schema.get("maximum"), allow_nan=False, allow_infinity=False)
        case {"type": "boolean"}:
            return st.booleans()
        case _:
            return st.booleans() | st.integers() | st.text(max_size=5)


def spoiled(schema, value, random):
    """A copy with one change somewhere inside, at or just past what the schema allows."""
    schema = schemas.resolve(SCHEMAS, schema) if isinstance(schema, dict) else {}
    for member in schema.get("oneOf", []):
        if "$ref" in member and validator(member["$ref"].removeprefix(schemas.DEFS)).is_valid(value):
            return spoiled(member, value, random)
    changes = [random.choice([None, True, 0, 1.5, "", "1", [], {}])]
    match value:
        case dict() if value:
            name = random.choice(list(value))
            if random.random() < 0.8:
                return {**value, name: spoiled(schema.get("properties", {}).get(name), value[name], random)}
            changes += [{**value, "unknown": 1}, {key: field for key, field in value.items() if key != name}]
        case list() if value:
            changes += [[*value[1:], spoiled(schema.get("items"), value[0], random)]] * 3
            changes += [value[:1] * size for size in around(schema, "minItems", "maxItems")]
        case str():
            at = random.randint(0, len(value))
            changes += [value[:at] + odd + value[at:] for odd in ["\x00", *random.sample(AWKWARD, 3)]]
            changes += [value[:at] + value[at + 1 :], value + "\n"]
            changes += [value.ljust(size, "é")[:size] for size in around(schema, "minLength", "maxLength")]
        case int() | float():
            changes += [float(value), value + 0.5, 2**70, *around(schema, "minimum", "maximum")]
    return random.choice(changes)


def around(schema, *limits):
    return [schema[limit] + step for limit in limits if limit in schema for step in (-1, 0, 1)]


@functools.cache
def validator(title):
    return schemas.validator(SCHEMAS, title)


def parsed(title, value):
    try:
        return wire.loads(getattr(contract, title), json.dumps(value))
    except ValidationError:
        return None


def as_kept(value):
    """What docs/reference/limits.md says becomes of a value, worked out without the generated types."""
    match value:
        case dict():
            return {name: as_kept(field) for name, field in value.items()}
        case list():
            return [as_kept(item) for item in value]
        case str() if validator("Timestamp").is_valid(value):
            return datetime.fromisoformat(value.upper())
        case str():
            return "".join("\ufffd" if c == "\x00" or "\ud800" <= c <= "\udfff" else c for c in value)
        case _:
            return value


def as_sent(value):
    """JSON makes one character of two halves that stand side by side."""
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("title", SCHEMAS)
def test_schema_and_type_give_the_same_verdict(title):
    seen = set()

    @settings(UNSHRUNK, max_examples=12)
    @given(named(title), st.randoms(use_true_random=True))
    def check(generated, random):
        for value in as_sent([generated, *(spoiled(SCHEMAS[title], generated, random) for _ in range(6))]):
            is_valid = validator(title).is_valid(value)
            assert (parsed(title, value) is not None) == is_valid, ascii(value)
            seen.add(is_valid)

    check()
    assert seen == {True, False}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def connection(request, tmp_path_factory):
    """To a migrated database that does not check foreign keys, so that each row can stand alone."""
    if request.param == "sqlite":
        url, unchecked = f"sqlite:///{tmp_path_factory.mktemp('records') / 'junior.db'}", "PRAGMA foreign_keys = OFF"
    else:
        url, unchecked = request.getfixturevalue("postgres").database(), "SET session_replication_role = replica"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGTZ", "Pacific/Auckland")  # a server's own time zone must change nothing
        with Database.open(url) as database, database.engine.connect() as connection:
            connection.exec_driver_sql(unchecked)
            connection.commit()
            yield connection


@pytest.mark.parametrize("title", RECORDS)
def test_a_record_is_read_as_it_was_stored(connection, title):
    kind, session = getattr(contract, title), Session(connection)

    @settings(UNSHRUNK, max_examples=20)
    @given(named(title).map(as_sent).filter(validator(title).is_valid))
    def check(value):
        record = wire.parse(kind, value)
        try:
            connection.execute(rows.table(kind).delete())
            rows.insert(session, record)
            [read] = rows.select(session, kind, rows.table(kind).select())
        finally:
            connection.rollback()
        written = json.loads(wire.dumps(read))
        assert read == record
        assert as_kept(written) == as_kept(value)
        assert validator(title).is_valid(written)

    check()
