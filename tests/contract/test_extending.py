"""Follows the guide to evolving the contract, edit by edit and command by command, in a scratch copy."""

import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from junior.testing import processes

ROOT = Path(__file__).parents[2]
GUIDE = "docs/start/evolve-the-contract.md"

# The guide only inserts text, so under other names it also fits a checkout in which someone has followed it.
OTHER_NAMES = {"duty": "trialfield", "standup": "trialkind", "Standup": "Trialkind"}

# A line that names a file and a place in it, or a fenced block.
STEP = re.compile(
    r"^In (?:a new file )?`([^`\n]+)`(?:, after `([^`\n]+)`)?:$|^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL
)
MYPY_ERROR = re.compile(r"^src/([^:\n]+):\d+: error: (.*)$", re.MULTILINE)

KIND_DECISIONS = {"junior/sources.py": 10, "junior/worker/member_checks.py": 1}
PROVIDER_DECISIONS = {"junior/locations.py": 12, "junior/worker/delivery.py": 1, "junior/worker/places.py": 2}
THIRD_PROVIDER = """
class TrialPlace(Contract):
    provider: Literal["trialplace"]
Location = SlackLocation | GithubLocation | TrialPlace
Destination = SlackDestination | GithubDestination | TrialPlace
"""
OWN_FOLDERS = ("junior/slack/", "junior/store/slack/", "junior/github/", "junior/store/github/", "junior/testing/")


def copy_checkout(scratch):
    for folder in ("clients", "codegen", "docs", "scenarios", "schemas", "src", "tests/contract"):
        shutil.copytree(ROOT / folder, scratch / folder, ignore=shutil.ignore_patterns("node_modules"))
    for file in (".gitignore", "pyproject.toml", "README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / file, scratch)
    for git in ("init", "add .", "-c user.name=Pat -c user.email=pat@example.com commit -m Start"):
        subprocess.run(
            ["git", *git.split()], cwd=scratch, env=processes.environment({}), capture_output=True, check=True
        )


def insert(path, anchor, block):
    """The anchor is found however the formatter has wrapped it."""
    text = path.read_text("utf-8")
    found = list(re.finditer(r"\s*".join(map(re.escape, re.findall(r"\w+|\S", anchor))), text))
    assert len(found) == 1, f"{GUIDE} expects `{anchor}` once in {path}"
    before, after = text[: found[0].end()], text[found[0].end() :]
    path.write_text(before + (f"\n{block.rstrip()}" if after[0] == "\n" else f" {block.strip()} ") + after, "utf-8")


def run(scratch, command, expected):
    """`run.py` would build another environment, so this one's programs run on the copy's source."""
    words = shlex.split(command, comments=True)
    if words[:2] == ["python3", "run.py"]:
        words = [Path(sys.executable).parent / words[2], *words[3:]]
    result = subprocess.run(
        words,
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
    return result.stdout


def follow(scratch, guide, run=run):
    for named, after, language, block in STEP.findall(guide):
        if named:
            file, anchor = scratch / named, after
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, *expected = step.splitlines()
                run(scratch, command, expected)
        elif anchor:
            insert(file, anchor, block)
        else:
            assert not file.exists()
            file.write_text(block, "utf-8")


def mypy_options(scratch):
    """Show mypy a third provider too, and no library but Pydantic: checking them all takes minutes."""
    contract, shadow = "src/junior/contract/core.py", "with_provider.txt"
    text = (scratch / contract).read_text("utf-8")
    text = re.sub(r"(?m)^(Location|Destination) = ", r"Former\1 = ", text)
    (scratch / shadow).write_text(text + THIRD_PROVIDER, "utf-8")
    with (scratch / "pyproject.toml").open("a") as file:
        file.write('\n[[tool.mypy.overrides]]\nmodule = ["pydantic.*"]\nfollow_imports = "silent"\n')
    # Whatever comes through a skipped library is Any, which says nothing about a kind or a provider.
    return f"--follow-imports=skip --no-warn-return-any --shadow-file {contract} {shadow}"


def test_the_guide_leads_to_green_scenarios_and_mypy_names_each_decision(tmp_path):
    copy_checkout(tmp_path)
    guide = re.sub("|".join(OTHER_NAMES), lambda name: OTHER_NAMES[name[0]], (ROOT / GUIDE).read_text("utf-8"))
    errors = []

    def run_with_provider(scratch, command, expected):
        if " mypy " in command:
            command = command.replace(" mypy ", f" mypy {mypy_options(scratch)} ")
        errors.extend(MYPY_ERROR.findall(run(scratch, command, expected)))

    follow(tmp_path, guide, run_with_provider)

    unhandled = [(file, message) for file, message in errors if message.endswith("[exhaustive-match]")]
    assert Counter(file for file, message in unhandled if "trialkind" in message) == KIND_DECISIONS
    assert Counter(file for file, message in unhandled if "TrialPlace" in message) == PROVIDER_DECISIONS
    named = {file for file, message in errors if re.search("trial(kind|place)", message, re.IGNORECASE)}
    in_core = {file for file in named if not file.startswith(OWN_FOLDERS)}
    assert in_core == {*KIND_DECISIONS, *PROVIDER_DECISIONS}, "Ask junior.locations, and read no field of a provider's."
    assert "| `trialfield?` | string |" in (tmp_path / "docs/reference/fields.md").read_text("utf-8")
    assert "`trialkind`" in (tmp_path / "docs/reference/terms.md").read_text("utf-8")
    assert "| `trialkind` | thread | none | [trialkind](" in (tmp_path / "docs/reference/turns.md").read_text("utf-8")
