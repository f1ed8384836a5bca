"""Reads YAML that people write, and refuses what is broken with its line and cause."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from junior.contract import wire
from junior.contract.base import storable
from junior.text.plain_files import FileError

T = TypeVar("T")
KeyPath = Sequence[str | int]

_MAX_VALUES = 200_000
_MAX_DEPTH = 50
_TEXT = yaml.SafeLoader.DEFAULT_SCALAR_TAG
_SURPRISING_NUMBER = re.compile(r"[+-]?0\w+|.*:.*")
"""YAML reads 0100 as 64, and 1:30 as 90."""
_INVISIBLE_MISTAKES = {
    r"^ *\t": "is indented with a tab: use spaces",
    r"^ *\xa0|[:-]\xa0": "has a no-break space: use a plain one",
    r"^```": "is a Markdown fence: remove it",
}


class _PlainLoader(yaml.SafeLoader):
    """A loader that knows `true`, `false`, `<<` and an empty value. All else is text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: resolvers
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
        if first in {*"tTfF<", ""}
    }


@dataclass(frozen=True)
class Document:
    value: object
    root: yaml.Node

    @property
    def keys(self) -> list[str]:
        return [key.value for key, _ in _pairs(self.root)]

    def error_at(self, path: KeyPath, cause: str) -> FileError:
        return _error_at(_find(self.root, path)[0], cause)

    def parse(self, shape: type[T], root_name: str) -> T:
        """Validate the document as `shape`. `root_name` is what an error calls the top of the document."""
        try:
            return wire.parse(shape, self.value)
        except ValidationError as error:
            raise _likeliest_error(self.root, error, root_name) from None


def read(text: str) -> Document:
    """Parse YAML. Raises `FileError`, as everything in this module does."""
    return _read(text, yaml.SafeLoader, lambda root: None)


def read_plain(text: str, *sections: str) -> Document:
    """Parse a format with no numbers or dates, where `8080`, `2026-01-01` and `no` are text.

    The keys at the top, and those of `sections`, may be in any letter case.
    """

    def fold(node: yaml.Node, within: Sequence[str] = sections) -> None:
        for key, value in _pairs(node):
            key.value = key.value.lower()
            if key.value in within:
                fold(value, ())

    return _read(text, _PlainLoader, fold)


def read_caseless(text: str, *, except_under: str) -> Document:
    """Parse a format whose keys and texts mean the same in any letter case, and lower them. `no` is text there."""

    def fold(root: yaml.Node) -> None:
        nodes = list(itertools.islice(_nodes(root, 0), _MAX_VALUES + 1))
        kept = {value for node in nodes for key, value in _pairs(node) if key.value.lower() == except_under}
        for node in nodes:
            if isinstance(node, yaml.ScalarNode):
                is_text = node.tag.endswith(":bool") or _SURPRISING_NUMBER.fullmatch(node.value)
                node.tag = _TEXT if is_text else node.tag
                node.value = node.value if node in kept else node.value.strip().lower()
            for key, _ in _pairs(node):
                key.tag = key.tag if key.tag.endswith(":merge") else _TEXT

    return _read(text, yaml.SafeLoader, fold)


def _pairs(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [(key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)]


def _read(text: str, loader: type[yaml.SafeLoader], prepare: Callable[[yaml.Node], None]) -> Document:
    try:
        root = yaml.compose(text, loader)
        if root is None:
            raise FileError("it is empty")
        prepare(root)
        for count, node in enumerate(_nodes(root, 0)):
            if count > _MAX_VALUES:
                raise _error_at(root, f"with its aliases written out, it has over {_MAX_VALUES:,} values")
            _check_node(node)
        return Document(loader("").construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.context}, {error.problem}" if str(error.problem).startswith("but ") else error.problem
        raise FileError(f"{problem}{_hint(text, error, line)}", line) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise FileError(f"YAML does not allow the character U+{ord(text[error.position]):04X}", line) from None
    except RecursionError:
        raise FileError(f"it is nested more than {_MAX_DEPTH} deep") from None
    except (ValueError, KeyError, AttributeError) as error:  # from a tag, such as `!!int` or `!!bool`
        raise FileError(f"a value does not fit its tag: {error}") from None


def _error_at(node: yaml.Node, cause: str) -> FileError:
    return FileError(cause, node.start_mark.line + 1)


def _hint(text: str, error: yaml.MarkedYAMLError, line: int) -> str:
    """Name what an editor does not show. The parser often notices it only on a later line."""
    start = min(error.context_mark.line + 1 if error.context_mark else line, line - 1)
    for number, content in list(enumerate(text.split("\n"), 1))[max(start - 1, 0) : line]:
        for pattern, cause in _INVISIBLE_MISTAKES.items():
            if re.search(pattern, content):
                return f". Line {number} {cause}"
    return ". Quote a value that holds `: `" if error.problem == "mapping values are not allowed here" else ""


def _nodes(node: yaml.Node, depth: int) -> Iterator[yaml.Node]:
    if depth > _MAX_DEPTH:
        raise _error_at(node, f"this is nested more than {_MAX_DEPTH} deep")
    yield node
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else [item]:
                yield from _nodes(child, depth + 1)


def _check_node(node: yaml.Node) -> None:
    """Refuse what YAML or the generated types would change without a word."""
    if isinstance(node, yaml.ScalarNode):
        if storable(node.value) != node.value:
            raise _error_at(node, "write a NUL or half a surrogate pair in the form <U+0000>")
        if node.tag.endswith(":timestamp"):
            raise _error_at(node, f"JSON has no dates: quote {node.value}")
    if isinstance(node, yaml.MappingNode):
        seen: set[str] = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                raise _error_at(key, "each key must be plain text, and given once")
            seen.add(key.value)


def _likeliest_error(root: yaml.Node, error: ValidationError, root_name: str) -> FileError:
    """Pick one error. Every member of a union complains, and the one that was meant got furthest into the value."""

    def reach(detail: ErrorDetails) -> tuple[int, bool, bool]:
        unknown = detail["type"] == "extra_forbidden"
        return len(_find(root, detail["loc"])[1]) - unknown, unknown, detail["type"] != "model_type"

    detail = max(error.errors(), key=reach)
    node, keys = _find(root, detail["loc"])
    match detail["type"]:
        case "extra_forbidden":
            node = next((key for key, value in _pairs(_find(root, detail["loc"][:-1])[0]) if value is node), node)
            cause = "unknown key"
        case "value_error" if empty := [key for key, value in _pairs(node) if value.tag.endswith(":null")]:
            node, cause = empty[0], detail["msg"].removeprefix("Value error, ")
        case "missing":
            cause = f"`{detail['loc'][-1]}` is missing"
        case "model_type":
            cause = "this must hold keys with their values"
        case "string_type" if node.tag.endswith(":null") and not node.value:
            cause = "this is empty: all that follows a `#` is a comment"
        case "string_type" if isinstance(node, yaml.ScalarNode):
            cause = f'this must be text: quote it, as "{node.value}"'
        case _:
            cause = detail["msg"].removeprefix("Value error, ")
    return _error_at(node, f"{'.'.join(keys) or root_name}: {cause}")


def _find(node: yaml.Node, path: KeyPath) -> tuple[yaml.Node, list[str]]:
    """The node at `path`, and the keys that lead there. The names of union members lead nowhere, and are left out."""
    keys = []
    for key in path:
        children: dict[str | int, yaml.Node] = {}
        if isinstance(node, yaml.MappingNode):
            children = {name.value: value for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = dict(enumerate(node.value))
        if key in children:
            node = children[key]
            keys.append(str(key))
    return node, keys
