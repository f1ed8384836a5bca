"""Queries name columns in a way that mypy checks."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TABLES = "src/junior/store/tables.py"
CHECKED = ["access/reading.py", "conversations/conversations.py", "conversations/leases.py", "tables.py"]
# Only what the tables rest on is followed, since all of the source would take mypy a minute.
SETTINGS = """
[mypy]
strict = True
follow_imports = skip
[mypy-junior.contract.*,junior.store.conversations,pydantic.*,sqlalchemy.*,sqlmodel.*]
follow_imports = silent
"""


def test_mypy_names_the_places_that_use_a_renamed_column(tmp_path, cache):
    renamed = re.sub(
        r"^    (due_at|visibility):", r"    new_\1:", (ROOT / TABLES).read_text("utf-8"), flags=re.MULTILINE
    )
    (tmp_path / "tables.py").write_text(renamed, "utf-8")
    (tmp_path / "mypy.ini").write_text(SETTINGS)
    files = [f"src/junior/store/{name}" for name in CHECKED]
    options = ["--config-file", tmp_path / "mypy.ini", "--cache-dir", cache.mkdir("mypy-columns")]
    command = [sys.executable, "-m", "mypy", *options, "--shadow-file", TABLES, tmp_path / "tables.py", *files]

    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout

    named = set(re.findall(r'^(\S+:\d+): error: .*"(?:due_at|visibility)"', report, re.MULTILINE))
    on_class, on_alias, as_keyword = r"\wRow\.(due_at|visibility)\b", r"\(root\.visibility ==", r"\.change\(.*due_at="
    for use in (on_class, on_alias, as_keyword):
        places = {
            f"{file}:{number}"
            for file in files
            for number, line in enumerate((ROOT / file).read_text("utf-8").splitlines(), 1)
            if re.search(use, line)
        }
        assert places, use
        assert places <= named, report


def test_no_query_names_a_column_in_a_way_that_mypy_cannot_check():
    unchecked = re.compile(r"\.filter_by\(|\.values\(\w+=|Record\)\.c\b|= rows\.table\(\w+Record\)$", re.MULTILINE)

    assert [path.name for path in (ROOT / "src").rglob("*.py") if unchecked.search(path.read_text("utf-8"))] == []
