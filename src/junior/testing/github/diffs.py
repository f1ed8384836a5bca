"""Which lines of a patch can be commented on."""

import re

_HEADER = re.compile(r"@@ -(?P<LEFT>\d+)(?:,\d+)? \+(?P<RIGHT>\d+)(?:,\d+)? @@")


def hunks(patch: str, side: str) -> dict[int, str]:
    """For each line of that side, `LEFT` or `RIGHT`, its hunk down to that line: a comment's `diff_hunk`."""
    found: dict[int, str] = {}
    number, hunk = 0, ""
    for line in patch.splitlines():
        if header := _HEADER.match(line):
            number, hunk = int(header[side]), line
            continue
        hunk += f"\n{line}"
        if line[:1] in (" ", "-" if side == "LEFT" else "+"):
            found[number] = hunk
            number += 1
    return found
