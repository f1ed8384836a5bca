"""No decision on a Source or a provider is written in a way that mypy cannot prove complete."""

import ast
import re
from pathlib import Path
from typing import get_args

import pytest

from junior.contract import Source

SRC = Path(__file__).parents[2] / "src"
KINDS = {
    source.__name__: get_args(source.model_fields["kind"].annotation)[0]
    for source in get_args(get_args(Source.__value__)[0])
}
NOT_CORE = ("junior/contract/", "junior/slack/", "junior/store/slack/", "junior/testing/")


def names_kind(node):
    """Whether it holds the class of a Source, or the name of a kind. Slack's provider has its kind's name."""
    return any(
        (isinstance(each, ast.Name) and each.id in KINDS)
        or (isinstance(each, ast.Attribute) and each.attr in KINDS)
        or (isinstance(each, ast.Constant) and each.value in KINDS.values())
        for each in ast.walk(node)
    )


def reads_tag(node):
    return any(isinstance(each, ast.Attribute) and each.attr in ("kind", "provider") for each in ast.walk(node))


def has_default(case):
    is_wildcard = isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None
    return is_wildcard and not ast.unparse(case.body[0]).startswith("assert_never(")


def is_unchecked(node):
    """A match that merely lacks an arm is left to mypy, which refuses it."""
    match node:
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, classes]):
            return names_kind(classes)
        case ast.Assign(value=ast.BinOp(op=ast.BitOr()) as union):  # for an isinstance elsewhere
            return names_kind(union.left) and names_kind(union.right)
        case ast.Compare():
            return reads_tag(node) and names_kind(node)
        case ast.Match(cases=cases):
            return any(names_kind(case.pattern) for case in cases) and any(map(has_default, cases))
    return False


def unchecked_lines(code):
    return [node.lineno for node in ast.walk(ast.parse(code)) if is_unchecked(node)]


def texts(pattern):
    return {path.relative_to(SRC).as_posix(): path.read_text("utf-8") for path in SRC.rglob(pattern)}


def test_each_decision_in_python_is_an_exhaustive_match():
    found = [f"{file}:{line}" for file, code in texts("*.py").items() for line in unchecked_lines(code)]
    assert found == [], "Ask junior.sources or junior.locations, or write a match with no default."


@pytest.mark.parametrize(
    "code",
    [
        "isinstance(source, WebSource | LocalSource)",
        "isinstance(source, contract.WebSource)",
        "typed = WebSource | LocalSource",
        "turn.source.kind in ('web', 'local')",
        "location.provider != 'slack'",
        "match source:\n case WebSource(): pass\n case _: pass",
        "match source.kind:\n case 'web': pass\n case other: pass",
    ],
)
def test_an_unchecked_decision_is_found(code):
    assert unchecked_lines(code) == [1]


def test_templates_ask_their_questions_of_python():
    decides = r"source\.kind *(==|!=|(not )?in )|source\.\w+ is |thread_ts|team_id|(location|destination)\.channel_id"
    assert [file for file, text in texts("*.html").items() if re.search(decides, text)] == []


def test_only_slack_knows_how_its_ids_are_spelled():
    spelling = [file for file, code in texts("*.py").items() if re.search("[\"']slack:", code)]
    # There it is a word of `policy.yaml`, by which an operator names a user group.
    assert [file for file in spelling if not file.startswith(NOT_CORE)] == ["junior/policy/rules.py"]
