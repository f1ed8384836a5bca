"""`python -m codegen`, run in a scratch copy of the checkout."""

import ast
import codecs
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GENERATED = ["src/junior/contract/records.py", "src/junior/store/tables.py", "src/junior_api/openapi.json"]


@pytest.fixture
def checkout(tmp_path):
    for folder in ("clients", "codegen", "docs", "scenarios", "schemas", "src"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("node_modules"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, tmp_path)
    return tmp_path


def run(checkout, module, *arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", module, *arguments],
        cwd=checkout,
        env={**os.environ, **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def generated(checkout):
    return {name: (checkout / name).read_bytes() for name in GENERATED}


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


@pytest.mark.parametrize(
    ("hash_seed", "start", "newline"), [("1", b"", b"\n"), ("2", codecs.BOM_UTF8, b"\r\n")], ids=["clean", "bom-crlf"]
)
def test_the_output_is_the_committed_bytes(checkout, hash_seed, start, newline):
    for path in (checkout / "schemas").rglob("*.*"):
        path.write_bytes(start + newline.join(path.read_bytes().splitlines()) + newline)
    for name in GENERATED:
        (checkout / name).unlink()

    result = run(checkout, "codegen", PYTHONHASHSEED=hash_seed)

    assert (result.returncode, result.stderr) == (0, "")
    assert generated(checkout) == generated(ROOT)


def test_check_names_each_file_that_has_drifted_and_writes_nothing(checkout):
    types, tables, openapi = GENERATED
    replace(checkout / "schemas/records/person.json", '"description": "', '"description": "A \\"quoted\\" \\\\N. ')
    before = generated(checkout)

    result = run(checkout, "codegen", "--check")

    assert result.returncode == 1
    assert [line.split()[0] for line in result.stderr.splitlines()] == [types, tables, "docs/reference/fields.md"]
    assert openapi not in result.stderr
    assert generated(checkout) == before


def test_check_sees_a_hand_edit(checkout):
    replace(checkout / "src/junior_api/openapi.json", '"openapi"', ' "openapi"')

    result = run(checkout, "codegen", "--check")

    assert result.returncode == 1
    assert result.stderr == "src/junior_api/openapi.json does not match the schemas: run `python -m codegen`\n"


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("api/chat-result.json", '"title":', "title:", "line 3 column 3"),
        ("api/chat-result.json", '"title":', '"type": "object", "title":', "the key type is repeated"),
        ("api/chat-result.json", '"type": "string"', '"type": "text"', "$.properties.text.type"),
        ("api/chat-result.json", '"type": "string"', '"type": "string", "minLenght": 1', "minLenght"),
        ("api/chat-result.json", '"type": "string"', '"type": "string", "pattern": "("', "regex"),
        ("api/chat-result.json", '"type": "string"', '"type": "integer"', "an example is invalid at $.text"),
        ("api/chat-result.json", '"description"', '"$comment"', "needs `description`"),
        ("api/chat-result.json", '"additionalProperties": false,', "", "additionalProperties"),
        ("api/chat-result.json", "/id.json", "/nothing.json", "nothing.json leads to no titled schema"),
        ("api/health.json", '"Health"', '"ChatResult"', "taken by schemas/api/chat-result.json"),
        ("core/source.json", '"propertyName": "kind"', '"propertyName": "sort"', "a constant sort"),
        ("records/person.json", '"primaryKey"', '"key"', "x-sql"),
        ("records/person.json", '"primaryKey": ["', '"primaryKey": ["old', "oldpersonId, which is not a property"),
        ("api/openapi.yaml", "openapi:", "openapi: [", "line"),
    ],
)
def test_a_broken_schema_is_named_with_its_cause(checkout, file, old, new, cause):
    replace(checkout / "schemas" / file, old, new)

    result = run(checkout, "codegen")

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert line.startswith(f"schemas/{file}: ")
    assert cause in line
    assert generated(checkout) == generated(ROOT)


def test_folders_that_refer_to_each_other_are_named(checkout):
    field = '"health": {"$ref": "../api/health.json"},'
    replace(checkout / "schemas/core/usage.json", '"properties": {', '"properties": {' + field)

    result = run(checkout, "codegen")

    assert result.returncode == 1
    assert result.stderr.startswith("schemas/api/ and schemas/core/ refer to each other")


def matches_on(classes, checkout):
    """The file and the lines of each `match` on a Source, or with a case for one of the classes."""
    for path in sorted((checkout / "src").rglob("*.py")):
        for match in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Match)):
            patterns = [inner for case in match.cases for inner in ast.walk(case.pattern)]
            named = {ast.unparse(each.cls).split(".")[-1] for each in patterns if isinstance(each, ast.MatchClass)}
            if classes & named or re.search(r"\bsource(\.kind)?$", ast.unparse(match.subject)):
                yield path.relative_to(checkout).as_posix(), range(match.lineno, match.end_lineno + 1)


def test_a_ninth_source_kind_makes_mypy_point_at_every_match_on_source(checkout):
    path = checkout / "schemas/core/source.json"
    source = json.loads(path.read_bytes())
    matches = list(matches_on(set(source["$defs"]), checkout))
    files = sorted({file for file, _ in matches})
    assert {"src/junior/sources.py", "src/junior/worker/member_checks.py"} <= set(files)

    source["oneOf"].append({"$ref": "#/$defs/PigeonSource"})
    source["$defs"]["PigeonSource"] = {
        **source["$defs"]["WebSource"],
        "title": "PigeonSource",
        "properties": {"kind": {"type": "string", "const": "pigeon"}},
        "examples": [{"kind": "pigeon"}],
    }
    path.write_text(json.dumps(source))
    assert run(checkout, "codegen").returncode == 0

    # Reading the large libraries would take mypy a minute, and Source is in none of them.
    with (checkout / "pyproject.toml").open("a") as settings:
        settings.write(
            '\n[[tool.mypy.overrides]]\nmodule = ["junior.*", "junior_api.*", "junior_cli.*", "pydantic.*"]\n'
            'follow_imports = "silent"\n'
        )
    report = run(checkout, "mypy", "--follow-imports=skip", *files, MYPYPATH="src").stdout

    errors = re.findall(r"^(\S+):(\d+): error: .*PigeonSource", report, re.MULTILINE)
    for file, lines in matches:
        assert any(name == file and int(line) in lines for name, line in errors), f"{file}:{lines[0]}\n{report}"
