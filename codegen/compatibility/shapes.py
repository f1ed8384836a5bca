"""Compares two versions of a schema, from the side of one party: a request, a reader, the store and so on."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from codegen.compatibility.changes import EVERYONE, NOBODY, READERS, WRITERS, Change, Party
from codegen.schemas import DEFS, Schema, Schemas, objects

_ANNOTATIONS = {"$comment", "title", "description", "examples", "deprecated", "x-deprecation", "x-sql", "readOnly"}
_STRUCTURE = {"type", "enum", "const", "default", "properties", "required", "additionalProperties", "items", "oneOf"}
_FLOORS = {"minimum": -math.inf, "exclusiveMinimum": -math.inf, "minLength": 0, "minItems": 0, "minProperties": 0}
_CEILINGS = dict.fromkeys(["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"], math.inf)
_UNSET: Schema = {**_FLOORS, **_CEILINGS, "uniqueItems": False}
_TYPES = ["array", "boolean", "null", "number", "object", "string"]


@dataclass(frozen=True)
class Comparison:
    old: Schemas
    new: Schemas
    today: date
    party: Party
    seen: set[tuple[str, str]] = field(default_factory=set)
    """The pairs of titles compared so far. A type is reported once, however many fields have it."""

    def compare(self, path: str, old: Schema | bool, new: Schema | bool) -> Iterator[Change]:
        if old is False or new is False or (old is True and new is True):
            if old is not new:
                yield self._tighter(path, "no longer allowed") if new is False else self._added(path, "now allowed")
            return
        old, new = ({} if side is True else side for side in (old, new))
        yield from deprecation(path, old, new)
        if all(side.keys() - _ANNOTATIONS == {"$ref"} for side in (old, new)):
            titles = old["$ref"].removeprefix(DEFS), new["$ref"].removeprefix(DEFS)
            if titles[0] == titles[1]:
                if titles not in self.seen:
                    self.seen.add(titles)
                    yield from self.compare(titles[0], self.old[titles[0]], self.new[titles[1]])
                return
            if titles in self.seen and any("$ref" in node for node in objects(self.old[titles[0]])):
                return  # it may hold itself
            self.seen.add(titles)
        old, new = _inlined(self.old, old), _inlined(self.new, new)
        if "oneOf" not in old and "x-one-client-type" in new:
            yield from self._first_of_union(path, old, new)
            return
        if "oneOf" in old or "oneOf" in new:
            yield from self._members(path, old, new)
            if not ("oneOf" in old and "oneOf" in new):
                return
        if narrowed := self._narrowed(path, old, new):
            yield narrowed
            return
        if _types(new) - _types(old):
            yield self._looser(path, f"type widened from {old.get('type')} to {new.get('type', 'any')}")
        yield from self._values(path, old, new)
        yield from self._limits(path, old, new)
        yield from self._fields(path, old, new)
        for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
            yield from self.compare(path + suffix, old.get(keyword, True), new.get(keyword, True))

    def removal(self, path: str, old: Schema | bool, what: str = "removed") -> Change:
        """The change that removing `old` is. A deprecated part may go after its date, unless rows still hold it."""
        terms = old.get("x-deprecation") if isinstance(old, dict) else None
        if not terms:
            return self._change(path, what, EVERYONE)
        is_due = self.today > date.fromisoformat(terms["removeAfter"])
        return self._change(path, f"{what} ({_describe_deprecation(terms)})", Party.STORE if is_due else EVERYONE)

    def _narrowed(self, path: str, old: Schema, new: Schema) -> Change | None:
        if not _types(old) - _types(new):
            return None
        verb = "changed" if _types(new) - _types(old) else "narrowed"
        return self._change(path, f"type {verb} from {old.get('type', 'any')} to {new.get('type')}", EVERYONE)

    def _members(self, path: str, old: Schema, new: Schema) -> Iterator[Change]:
        tag = old.get("discriminator", {}).get("propertyName") if "discriminator" in new else None
        before, after = _named_members(self.old, old, tag), _named_members(self.new, new, tag)
        for name, member in before.items():
            if name in after:
                yield from self.compare(path, member, after[name])
            else:
                yield self.removal(path, _inlined(self.old, member), f"member {name} removed")
        for name in after.keys() - before.keys():
            # Only a tag lets a reader tell a member that it does not know from a broken one.
            yield (self._added if tag else self._looser)(path, f"member {name} added")

    def _first_of_union(self, path: str, old: Schema, new: Schema) -> Iterator[Change]:
        """An object has become a union. Its readers can read each member that has the fields which they require."""
        tag = new["discriminator"]["propertyName"]
        (_, first), *others = _named_members(self.new, new, tag).items()
        yield from self.compare(path, old, first)
        for name, member in others:
            fields, required = (_inlined(self.new, member)[keyword] for keyword in ("properties", "required"))
            sent = {*required, *(each for each in fields if fields[each].get("readOnly"))}
            if lacking := [each for each in old.get("required", []) if each not in sent]:
                yield self._looser(path, f"member {name} added, without {', '.join(lacking)}")
            else:
                yield self._added(path, f"member {name} added")

    def _values(self, path: str, old: Schema, new: Schema) -> Iterator[Change]:
        before, after = _allowed_values(old), _allowed_values(new)
        if before and after:
            yield from (self._change(path, f"value {value} removed", EVERYONE) for value in before - after)
            add = self._added if "enum" in old else self._looser
            yield from (add(path, f"value {value} added") for value in after - before)
        elif after:
            yield self._tighter(path, f"now limited to {', '.join(sorted(after))}")
        elif before:
            yield self._looser(path, "no longer limited to listed values")
        if "default" in old and old["default"] != new.get("default"):
            yield self._change(path, _describe_edit("default", old, new), WRITERS)

    def _limits(self, path: str, old: Schema, new: Schema) -> Iterator[Change]:
        for keyword in (old.keys() | new.keys()) - _ANNOTATIONS - _STRUCTURE:
            unset = _UNSET.get(keyword)
            before, after, what = old.get(keyword, unset), new.get(keyword, unset), _describe_edit(keyword, old, new)
            if before == after:
                for reference in (node for node in objects(before) if "$ref" in node):
                    yield from self.compare(path, reference, reference)
            elif keyword in _FLOORS | _CEILINGS:
                has_risen = (_UNSET | new)[keyword] > (_UNSET | old)[keyword]
                yield (self._tighter if has_risen == (keyword in _FLOORS) else self._looser)(path, what)
            elif keyword == "format":  # it picks the generated type, and the column's
                yield self._change(path, what, EVERYONE)
            elif before == unset:
                yield self._tighter(path, what)
            elif after == unset:
                yield self._looser(path, what)
            else:  # such as two patterns, where neither is known to include the other
                yield self._change(path, what, EVERYONE)

    def _fields(self, path: str, old: Schema, new: Schema) -> Iterator[Change]:
        before, after = old.get("properties", {}), new.get("properties", {})
        was_required, required = old.get("required", []), new.get("required", [])
        added = [name for name in after if name not in before]
        for name, schema in before.items():
            place = f"{path}.{name}"
            if name not in after:
                twin = next((other for other in added if after[other] == schema), None)
                yield self.removal(place, schema, f"removed, or renamed to {twin}" if twin else "removed")
                continue
            if name in required and name not in was_required:
                yield self._tighter(place, "now required")
            if name in was_required and name not in required:
                yield self._looser(place, "now optional")
            yield from self.compare(place, schema, after[name])
        for name in added:
            place = f"{path}.{name}"
            yield self._tighter(place, "added, required") if name in required else self._added(place, "added, optional")

    def _tighter(self, path: str, what: str) -> Change:
        return self._change(path, what, WRITERS)

    def _looser(self, path: str, what: str) -> Change:
        return Change(path, what, self.party & READERS, new_format=self.party is Party.STORE)

    def _added(self, path: str, what: str) -> Change:
        return Change(path, what, NOBODY, new_format=self.party is Party.STORE)

    def _change(self, path: str, what: str, breaks: Party) -> Change:
        return Change(path, what, self.party & breaks)


def deprecation(path: str, old: Schema, new: Schema) -> Iterator[Change]:
    before, after = old.get("x-deprecation"), new.get("x-deprecation")
    if before != after:
        yield Change(path, _describe_deprecation(after) if after else "no longer deprecated")


def _describe_deprecation(terms: Schema) -> str:
    return f"deprecated by {terms['owner']}, may go after {terms['removeAfter']}"


def _inlined(schemas: Schemas, schema: Schema) -> Schema:
    if "$ref" not in schema:
        return schema
    beside = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
    return _inlined(schemas, schemas[schema["$ref"].removeprefix(DEFS)]) | beside


def _types(schema: Schema) -> set[str]:
    stated = schema.get("type", _TYPES)
    types = {stated} if isinstance(stated, str) else set(stated)
    return types | {"integer"} if "number" in types else types


def _allowed_values(schema: Schema) -> set[str]:
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return {json.dumps(value, ensure_ascii=False, sort_keys=True) for value in values}


def _named_members(schemas: Schemas, union: Schema, tag: str | None) -> dict[str, Schema]:
    named: dict[str, Schema] = {}
    for member in union.get("oneOf", [union]):
        schema = _inlined(schemas, member)
        name = str(schema.get("properties", {}).get(tag, {}).get("const") or schema.get("title") or schema.get("type"))
        named[f"{name} {len(named) + 1}" if name in named else name] = member
    return named


def _describe_edit(keyword: str, old: Schema, new: Schema) -> str:
    before, after = (json.dumps(side[keyword], default=str) if keyword in side else "none" for side in (old, new))
    return f"{keyword} changed from {before} to {after}"
