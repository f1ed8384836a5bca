"""What a schema file may say, and how a value is checked against one."""

import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry
from referencing.jsonschema import DRAFT202012

_NAMES = {"type": "array", "items": {"type": "string"}, "minItems": 1}
_INDEX = {
    "type": "object",
    "additionalProperties": False,
    "required": ["columns"],
    "properties": {"columns": _NAMES, "unique": {"type": "boolean"}, "where": {"type": "string"}},
}
_SQL = {
    "type": "object",
    "additionalProperties": False,
    "required": ["table", "primaryKey"],
    "properties": {
        "table": {"type": "string"},
        "primaryKey": _NAMES,
        "columns": {"type": "object", "additionalProperties": {"type": "string", "pattern": "^[a-z][a-z0-9_]*$"}},
        "foreignKeys": {"type": "object", "additionalProperties": {"type": "string"}},
        "indexes": {"type": "array", "items": _INDEX},
    },
}
_DISCRIMINATOR = {"type": "object", "required": ["propertyName"], "properties": {"propertyName": {"type": "string"}}}
_ANNOTATIONS = ["$comment", "description", "examples", "default", "deprecated", "readOnly"]
_OTHER_KEYWORDS = ["$schema", "$defs", "then", "else", *_ANNOTATIONS]
_DEPRECATION_TERMS = {
    "type": "object",
    "additionalProperties": False,
    "required": ["owner", "removeAfter"],
    "properties": {"owner": {"type": "string", "pattern": r"\S"}, "removeAfter": {"type": "string", "format": "date"}},
}
_DEPRECATION = {
    "if": {"type": "object", "required": ["deprecated"], "properties": {"deprecated": {"const": True}}},
    "then": {"required": ["x-deprecation"]},
    "dependentSchemas": {"x-deprecation": {"required": ["deprecated"], "properties": {"deprecated": {"const": True}}}},
    "properties": {"x-deprecation": _DEPRECATION_TERMS},
}

DEPRECATION = Draft202012Validator(_DEPRECATION, format_checker=Draft202012Validator.FORMAT_CHECKER)
"""Checks that a deprecation names its owner, and the day after which the part may go."""

_FILE: dict[str, Any] = {
    "$id": "urn:junior:schema-file",
    "$dynamicAnchor": "meta",  # so that these rules reach every nested schema
    "$ref": Draft202012Validator.META_SCHEMA["$id"],
    **_DEPRECATION,
    "properties": {
        **dict.fromkeys([*Draft202012Validator.VALIDATORS, *_OTHER_KEYWORDS], True),
        "title": {"pattern": "^[A-Z][A-Za-z0-9]*$"},
        "discriminator": _DISCRIMINATOR,
        "x-sql": _SQL,
        "x-one-client-type": {"const": True},
        "x-deprecation": _DEPRECATION_TERMS,
    },
    "additionalProperties": False,  # JSON Schema itself ignores a misspelt keyword
    "dependentRequired": {
        "x-sql": ["properties", "required"],
        "discriminator": ["oneOf"],
        "x-one-client-type": ["discriminator"],
    },
}

SCHEMA_FILE = Draft202012Validator(
    _FILE,
    format_checker=Draft202012Validator.FORMAT_CHECKER,
    # Unless it is crawled here, it is crawled again for each nested schema.
    registry=Registry().with_resource(_FILE["$id"], DRAFT202012.create_resource(_FILE)).crawl(),
)


# Python's `$` also matches before a final newline, and JSON Schema's does not. The library misses that in two places.
def _pattern(_validator: object, pattern: str, value: object, _schema: object) -> Iterator[ValidationError]:
    anchored = re.sub(r"\\.|\[(?:\\.|[^]\\])*]|(\$)", lambda token: r"\Z" if token[1] else token[0], pattern)
    if isinstance(value, str) and not re.search(anchored, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


FORMATS = FormatChecker()


@FORMATS.checks("date-time")
def _date_time(value: object) -> bool:
    return not str(value).endswith("\n") and Draft202012Validator.FORMAT_CHECKER.conforms(value, "date-time")


Validator = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]
