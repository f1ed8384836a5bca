"""`python -m codegen.baselines`: the gate as CI runs it, against the merge base and each released commit."""

import re
import sys
from pathlib import Path

from codegen.compatibility import gate, snapshots
from codegen.compatibility.snapshots import GitError
from codegen.schemas import SchemaError

_LINE = "Released commit for each format version:"


def check(root: Path) -> bool:
    """Print a report for each baseline. A break fails against a release, or a base that comes after one."""
    releases, fork = released(root), base(root)
    passes = {ref: gate.report(root, ref) for ref in dict.fromkeys([fork, *releases])}
    if not any(snapshots.is_ancestor(root, release, fork) for release in releases) and not passes.pop(fork):
        print(f"Nothing was released by {fork}, so a break against it does not fail this check.")
    return all(passes.values())


def released(root: Path) -> list[str]:
    """The released commits in DEVELOPERS.md. No commit can hold its own hash, so a fixture may stand for one."""
    _, _, rest = (root / "DEVELOPERS.md").read_text("utf-8-sig").partition(_LINE)
    paragraph = rest.partition("\n\n")[0]
    commits = re.findall(r"\b[0-9a-f]{7,64}\b", paragraph)
    commits += [snapshots.commit_that_added(root, fixture) for fixture in re.findall(r"`(\S+\.sql)`", paragraph)]
    if not commits and paragraph.strip() != "none yet":
        raise GitError(f'DEVELOPERS.md needs the line "{_LINE}", ending in "none yet", commit hashes or fixtures')
    return commits


def base(root: Path) -> str:
    """The commit where this work left main. On main itself, or in a clone without it, the commit before."""
    head = snapshots.find(root, "HEAD")
    fork = snapshots.merge_base(root, "origin/main") or snapshots.merge_base(root, "main")
    return fork if fork and fork != head else snapshots.find(root, "HEAD^") or "HEAD"


if __name__ == "__main__":
    try:
        sys.exit(0 if check(Path(__file__).parent.parent) else 1)
    except (GitError, SchemaError) as error:
        sys.exit(str(error))
