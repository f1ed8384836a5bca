"""The tools that work in a Conversation's workspace. Each stores its changes together with its result."""

import asyncio
import functools
import posixpath
from collections.abc import Mapping
from pathlib import PurePosixPath

import structlog
from pydantic import PositiveInt

from junior.agent.prompt import attachments
from junior.agent.prompt.skills import Skill
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, ToolError, builtin
from junior.contract.base import encodable
from junior.errors import Invalid, SetupError
from junior.sandbox import paths, shells, skill_files
from junior.security import secrets
from junior.settings import Settings
from junior.store.conversations import conversations, files, messages, workspaces
from junior.store.conversations.workspaces import FOLDER, ROOT, Entry
from junior.store.db import Database, Session

log = structlog.get_logger(__name__)

_CONCURRENT_COMMANDS = 8
_MAX_SENT_BYTES = 10 * 2**20
_PAGE_CHARACTERS = 30_000


def tools(database: Database, settings: Settings, skills: Mapping[str, Skill]) -> list[Tool]:
    """Nothing that these tools do reaches beyond the Conversation, so none of them is guarded."""
    skill_entries, slots = skill_files.read(skills), asyncio.Semaphore(_CONCURRENT_COMMANDS)
    shell: shells.Shell | None = None

    async def choose_shell() -> shells.Shell:
        nonlocal shell
        if shell is None:
            try:
                shell = await shells.choose(settings)
            except SetupError as error:
                raise ToolError(str(error)) from None
            if shell.fallback_cause:
                log.info("The sandbox is bashkit, since bubblewrap does not work", cause=shell.fallback_cause)
        return shell

    def finder(session: Session, run: AgentRun) -> paths.Find:
        def find(path: str) -> Entry | None:
            if path.startswith(f"{ROOT}/"):
                return workspaces.find(session, run.conversation_id, path)
            return FOLDER if path == ROOT else skill_entries.get(path)

        return functools.cache(find)

    @builtin("bash", guarded=False, ordered=True, timeout=settings.junior_turn_seconds)  # a command has its own limit
    async def bash(command: str, run: AgentRun) -> Commit:
        """Run a command in a new shell in /workspace, the only folder that lasts. There is no network."""
        async with slots:
            stored = await database.read(workspaces.load, run.conversation_id, background=True)
            visible = {path: (entry, 0.0) for path, entry in skill_entries.items()} | stored
            result = await shells.run(await choose_shell(), command, visible, settings)
        before = {path: entry for path, (entry, _) in stored.items()}
        after = result.workspace
        changes = {path: after.get(path) for path in before | after if before.get(path) != after.get(path)}

        def store(session: Session) -> str:
            try:
                workspaces.change(session, run.conversation_id, changes)
            except Invalid as error:
                raise shells.discard_error(result.output, str(error)) from None
            return f"{result.output.rstrip()}\n[Exit status {result.status}]" if result.status else result.output

        return Commit(store)

    @builtin("readFile", read_only=True, ordered=True)
    async def read_file(path: str, run: AgentRun, line: PositiveInt = 1) -> str:
        """Read a text file in /workspace or /skills, from that line on."""
        _, entry = await database.read(lambda session: paths.require_file(path, finder(session, run)))
        return await asyncio.to_thread(_page, entry.content, line)

    @builtin("writeFile", atomic=True, guarded=False, ordered=True)
    def write_file(path: str, text: str, run: AgentRun) -> Commit:
        """Create or replace a file in /workspace."""
        return Commit(lambda session: _write(session, run, finder(session, run), path, encodable(text).encode()))

    @builtin("editFile", atomic=True, guarded=False, ordered=True)
    def edit_file(path: str, old: str, new: str, run: AgentRun) -> Commit:
        """Replace text that occurs just once in a file."""

        def edit(session: Session) -> str:
            _, entry = paths.require_file(path, find := finder(session, run))
            return _write(session, run, find, path, _replace_once(entry.content, old, new))

        return Commit(edit)

    @builtin("sendFile", atomic=True, guarded=False, ordered=True)
    def send_file(path: str, run: AgentRun) -> Commit:
        """Send people here a file from /workspace."""

        def send(session: Session) -> str:
            if conversations.get(session, run.conversation_id).parent_conversation_id:
                raise ToolError("A child agent cannot send files. Put what matters in your reply.")
            resolved, entry = paths.require_file(path, finder(session, run))
            if not 0 < (size := len(entry.content)) <= _MAX_SENT_BYTES:
                raise ToolError(f"{resolved} has {size:,} bytes. A file may have from 1 byte to 10 MiB.")
            file = files.add(session, run.conversation_id, posixpath.basename(resolved), None, entry.content)
            text = attachments.caption(file)
            messages.add(session, run.conversation_id, "assistant", text, turn_id=run.turn_id, files=[file])
            return f"Sent {file.name}."

        return Commit(send)

    return [bash, read_file, write_file, edit_file, send_file]


def _write(session: Session, run: AgentRun, find: paths.Find, path: str, content: bytes) -> str:
    resolved = paths.resolve(path, find)
    earlier = find(resolved)
    if not resolved.startswith(f"{ROOT}/") or (earlier and earlier.kind == "folder"):
        raise ToolError(f"{resolved} cannot be written. Name a file in {ROOT}.")
    missing = {str(folder): FOLDER for folder in PurePosixPath(resolved).parents[:-1] if not find(str(folder))}
    written = Entry("file", earlier.mode if earlier else 0o644, content)
    workspaces.change(session, run.conversation_id, {**missing, resolved: written})
    return f"Wrote {resolved}."


def _page(content: bytes, line: int) -> str:
    if b"\0" in content:
        raise ToolError("That file is not text. Use bash.")
    text = secrets.redact(content.decode("utf-8-sig", "replace")).replace("\r\n", "\n")
    *skipped, rest = text.split("\n", min(line - 1, len(text)))
    if not rest or len(skipped) < line - 1:
        return f"The file ends before line {line}." if text else "The file is empty."
    if len(rest) <= _PAGE_CHARACTERS:
        return rest
    page, ending, start = rest[:_PAGE_CHARACTERS].rpartition("\n")
    if not ending:
        return f"{start}\n[Cut: line {line} is longer than this. Use bash for the rest of it.]"
    following = line + page.count("\n") + 1
    return f"{page}\n[Cut: read on from line {following}.]"


def _replace_once(content: bytes, old: str, new: str) -> bytes:
    """Replace the one occurrence of `old`. The model reads every line ending as LF, but the file keeps its own."""
    before, after = encodable(old).encode(), encodable(new).encode()
    if b"\r\n" in content and content.count(b"\n") == content.count(b"\r\n"):
        before, after = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (before, after))
    if (count := content.count(before) if before else 0) != 1:
        raise ToolError(f"`old` must occur just once in the file, and it occurs {count} times.")
    return content.replace(before, after)
