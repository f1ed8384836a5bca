"""The contract as a checkout or a commit has it. A commit's files are read as data, and never run."""

import io
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from codegen import openapi, schemas
from codegen.schemas import Schema, SchemaError, Schemas

VERSIONS = Path("src/junior/store/migrations/versions")


class GitError(Exception):
    """Git cannot give what was asked for."""


@dataclass(frozen=True)
class Snapshot:
    schemas: Schemas
    openapi: Schema
    migrations: dict[str, str]
    """The text of each revision, by file name."""


def of_checkout(root: Path) -> Snapshot:
    """Read the working tree. Examples are left to `--check`, so that a stale one does not hide its cause."""
    return _snapshot(root, schemas.load(root / "schemas", check_examples=False))


def of_commit(root: Path, ref: str) -> Snapshot:
    commit = find(root, ref)
    if not commit:
        raise GitError(f"{ref} is not a commit in this clone: check the name, or fetch it")
    listing = _git(root, "ls-tree", "-rz", commit, "--", "schemas", VERSIONS.as_posix()).decode()
    entries = [entry.split(maxsplit=3) for entry in listing.split("\0") if entry]
    blobs = {path: blob for _, kind, blob, path in entries if kind == "blob" and ".." not in Path(path).parts}
    contents = io.BytesIO(_git(root, "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs.values())))
    with tempfile.TemporaryDirectory() as folder:
        for name in blobs:
            size = int(contents.readline().split()[-1])
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents.read(size + 1)[:-1])
        try:
            return _snapshot(Path(folder), _load_unchecked(Path(folder, "schemas")))
        except SchemaError as error:
            raise SchemaError(str(error).replace(f"{folder}/", f"{ref}:")) from None


def find(root: Path, ref: str) -> str | None:
    """The commit that `ref` names."""
    arguments = ["rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}"]
    return _git(root, *arguments).decode().strip() or None


def read_file(root: Path, ref: str, path: str) -> str:
    """A file's text at a commit, or nothing if the commit lacks that file."""
    entry = _git(root, "ls-tree", "--end-of-options", ref, path).decode().split()
    return _git(root, "cat-file", "blob", entry[2]).decode("utf-8-sig") if entry else ""


def merge_base(root: Path, ref: str) -> str | None:
    commit = find(root, ref)
    return (commit and _git(root, "merge-base", "HEAD", commit).decode().strip()) or None


def is_ancestor(root: Path, earlier: str, ref: str) -> bool:
    """Whether `earlier` is `ref` or one of its ancestors."""
    return not _git(root, "rev-list", "--max-count=1", earlier, f"^{ref}", "--")


def commit_that_added(root: Path, file: str) -> str:
    """The commit that added a file. While the file is uncommitted, `HEAD`."""
    if not (root / file).is_file():
        raise GitError(f"{file} is not in this checkout")
    added = _git(root, "log", "--diff-filter=A", "--format=%H", "--", file).decode().split()
    return added[-1] if added else "HEAD"


def _git(root: Path, *arguments: str, stdin: str = "") -> bytes:
    try:
        result = subprocess.run(["git", *arguments], cwd=root, input=stdin.encode(), capture_output=True)
    except FileNotFoundError:
        raise GitError("Comparing with a commit needs git on PATH") from None
    if result.returncode > 1:  # 1 is git's "there is none"
        raise GitError(f"git {arguments[0]}: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout


def _snapshot(root: Path, loaded: Schemas) -> Snapshot:
    document = root / "schemas/api/openapi.yaml"
    migrations = {path.name: path.read_text("utf-8") for path in (root / VERSIONS).glob("*.py")}
    return Snapshot(loaded, openapi.read(document) if document.exists() else {}, migrations)


def _load_unchecked(folder: Path) -> Schemas:
    """Load a commit's schemas without today's style rules, since they were written to those of their day."""
    found: Schemas = {}
    for path in folder.rglob("*.json"):
        try:
            document = json.loads(path.read_bytes())
            nested = document.pop("$defs", {}).values()
            found |= {schema["title"]: schemas.link(schema, path) for schema in (document, *nested)}
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise SchemaError(f"{path}: not a titled schema: {error}") from None
    return found
