"""Reads a `git push`: which refs it moves, and whether each only moves forward. See gitprotocol-pack(5)."""

import contextlib
import hashlib
import io
import re
from collections.abc import Iterator, Mapping
from typing import IO

import httpx2

from junior.plugins.writes import write
from junior.plugins.writes.write import RefChange, Write
from junior.security import isolation

_COMMAND = re.compile(rb"([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) (refs/[^\0-\x20\x7f]+)\n?")
_MAX_LINES = 1000
_PACK_BYTES = 16 * 2**20
"""A pack starts with its commits, so this much of it is enough."""
_COMMIT, _TAG, _OFFSET_DELTA, _REF_DELTA = 1, 4, 6, 7
_SHOWN_COMMITS = 20


async def read(url: httpx2.URL, body: IO[bytes]) -> Write | None:
    """None for git's probe, which has no commands. Raises `ValueError`."""
    lines = [line for line in _section(body) if not line.startswith(b"shallow ")]
    if not lines:
        return None
    lines[0], _, capabilities = lines[0].partition(b"\0")
    commands = [found.groups() for line in lines if (found := _COMMAND.fullmatch(line))]
    if len(commands) < len(lines):
        raise ValueError("a line of the push is no command")
    options = list(_section(body)) if b"push-options" in capabilities else []
    moves = [(old.decode(), new.decode()) for old, new, _ in commands]
    try:
        advances, subjects = await isolation.run(_read_pack, body.read(_PACK_BYTES), moves, imports=["dulwich.pack"])
    except isolation.ParserStopped:
        advances, subjects = [None] * len(moves), []
    changes = tuple(
        _change(old, new, command[2].decode(), advances=is_forward)
        for (old, new), command, is_forward in zip(moves, commands, advances, strict=True)
    )
    path = url.path.removesuffix("/git-receive-pack")
    advertisement = url.copy_with(raw_path=url.raw_path.rpartition(b"/")[0] + b"/info/refs?service=git-upload-pack")
    exact = [str(url), *(line.decode(errors="backslashreplace").strip() for line in (*lines, *options))]
    return Write(
        summary=f"Push to {path.strip('/').removesuffix('.git')}: "
        + ", ".join(f"{each.kind} {each.ref.removeprefix('refs/heads/')}" for each in changes),
        details="\n".join([*exact, *(f"Commit: {subject}" for subject in subjects)]),
        # Not of the pack, which git may compress differently next time. The commits' ids fix their content.
        digest=hashlib.sha256(repr(exact).encode()).hexdigest(),
        repository=write.repository(url, path, advertisement),
        changes=changes,
        risk="A push option can merge or publish, so it needs a person." if options else None,
    )


def was_accepted(change: RefChange, report: bytes) -> bool:
    ref = change.ref.encode()
    return b"ok " + ref + b"\n" in report and b"ng " + ref + b" " not in report


def default_ref(advertisement: bytes) -> str | None:
    found = re.search(rb" HEAD\0[^\n]*?\bsymref=HEAD:(\S+)", advertisement)
    return found[1].decode(errors="replace") if found else None


def _change(old: str, new: str, ref: str, *, advances: bool | None) -> RefChange:
    if not new.strip("0"):
        return RefChange("delete", ref, old)
    if not old.strip("0"):
        return RefChange("create", ref, new=new)
    if advances is None:
        return RefChange("move", ref, old, new)
    return RefChange("advance" if advances and ref.startswith("refs/heads/") else "rewrite", ref, old, new)


def _section(body: IO[bytes]) -> Iterator[bytes]:
    """The pkt-lines up to the next flush."""
    for _ in range(_MAX_LINES):
        if not re.fullmatch(rb"[0-9a-fA-F]{4}", prefix := body.read(4)) or 0 < (length := int(prefix, 16)) <= 4:
            raise ValueError("the push is not in git's format")
        if not length:
            return
        yield body.read(length - 4)
    raise ValueError(f"the push has over {_MAX_LINES:,} refs")


def _read_pack(pack: bytes, moves: list[tuple[str, str]]) -> tuple[list[bool | None], list[str]]:
    """Whether its commits lead from each new id to the old one (None if it lacks the new), and their subjects."""
    commits = _commits(pack, "sha256" if len(moves[0][0]) == 64 else "sha1")
    parents = {name: _parents(commit) for name, commit in commits.items()}
    subjects = [commit.partition(b"\n\n")[2].partition(b"\n")[0][:200] for commit in commits.values()]
    shown = [subject.decode(errors="replace") for subject in subjects[:_SHOWN_COMMITS]]
    return [_reaches(parents, new, old) if new in parents else None for old, new in moves], shown


def _commits(pack: bytes, algorithm: str) -> dict[str, bytes]:
    from dulwich.pack import PackStreamReader, apply_delta

    commits: dict[str, bytes] = {}
    at_offset: dict[int, bytes] = {}
    with contextlib.suppress(Exception):  # whatever cannot be read proves no move to be forward
        for found in PackStreamReader(getattr(hashlib, algorithm), io.BytesIO(pack).read).read_objects():
            content, base, offset = b"".join(found.decomp_chunks), found.delta_base, found.offset or 0
            if found.pack_type_num in (_TAG, _OFFSET_DELTA, _REF_DELTA):
                source = at_offset.get(offset - base) if isinstance(base, int) else commits.get((base or b"").hex())
                if source is None:  # a tag, which git puts among the commits
                    continue
                content = b"".join(apply_delta(source, content))
            elif found.pack_type_num != _COMMIT:
                break
            name = hashlib.new(algorithm, b"commit %d\0%b" % (len(content), content)).hexdigest()
            commits[name] = at_offset[offset] = content
    return commits


def _parents(commit: bytes) -> list[str]:
    """As git reads them: only the lines that directly follow the tree."""
    head = re.match(rb"tree [0-9a-f]+\n((?:parent [0-9a-f]+\n)*)", commit)
    return head[1].decode().split()[1::2] if head else []


def _reaches(parents: Mapping[str, list[str]], new: str, old: str) -> bool:
    seen, pending = {new}, [new]
    while pending:
        fresh = set(parents.get(pending.pop(), ())) - seen
        seen |= fresh
        pending += fresh
    return old in seen
