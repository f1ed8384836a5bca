"""Follows docs/extending.md, edit by edit and command by command, in a scratch copy of the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from junior.testing import processes

ROOT = Path(__file__).parents[2]

# A line that names a file, or a fenced block.
STEP = re.compile(r"^In (?:a new file )?`([^`\n]+)`:$|^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def copy_checkout(scratch):
    for folder in ("clients", "codegen", "docs", "scenarios", "schemas", "src"):
        shutil.copytree(ROOT / folder, scratch / folder, ignore=shutil.ignore_patterns("node_modules"))
    for file in (".gitignore", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, scratch)
    for git in ("init", "add .", "-c user.name=Pat -c user.email=pat@example.com commit -m Start"):
        subprocess.run(
            ["git", *git.split()], cwd=scratch, env=processes.environment({}), capture_output=True, check=True
        )


def edit(path, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != sign) for sign in "+-")
    text = "\n" + path.read_text("utf-8")
    assert text.count("\n" + old) == 1, f"docs/extending.md expects these lines once in {path}:\n{old}"
    path.write_text(text.replace("\n" + old, "\n" + new)[1:], "utf-8")


def run(scratch, console):
    """`run.py` would build another environment, so this one's programs run on the copy's source."""
    command, *expected = console.splitlines()
    assert command.startswith("$ python3 run.py "), command
    program, *arguments = shlex.split(command, comments=True)[3:]
    result = subprocess.run(
        [Path(sys.executable).parent / program, *arguments],
        cwd=scratch,
        env=processes.environment({"PYTHONPATH": str(scratch / "src")}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert result.returncode == (1 if command.endswith("# fails") else 0), f"{command}\n{result.stdout}"
    for line in expected:
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert re.search(f"^{pattern}$", result.stdout, re.MULTILINE), f"{command}\n{result.stdout}"


def test_the_page_leads_from_schema_to_green_scenario(tmp_path):
    copy_checkout(tmp_path)

    for named, language, block in STEP.findall((ROOT / "docs/extending.md").read_text("utf-8")):
        if named:
            file = tmp_path / named
        elif language == "console":
            run(tmp_path, block)
        elif language == "diff":
            edit(file, block)
        else:
            assert not file.exists()
            file.write_text(block, "utf-8")

    assert "| `nickname?` | string | What to call them. |" in (tmp_path / "docs/reference/fields.md").read_text("utf-8")
    assert "`command`" in (tmp_path / "docs/reference/terms.md").read_text("utf-8")
    assert "| `command` | thread | none | [commands](scenarios/commands.yaml) |" in (tmp_path / "README.md").read_text(
        "utf-8"
    )
