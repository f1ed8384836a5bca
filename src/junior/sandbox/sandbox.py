"""One Run's sandbox. Nothing starts until a tool needs it, and nothing runs on once the Run is over."""

import asyncio
import contextlib
import dataclasses
import functools
import io
from collections.abc import AsyncIterator, Awaitable, Callable

from junior.agent.calls.guardian import Guardian
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Pause, ToolError
from junior.contract import FileRecord, ToolCall
from junior.documents.excerpts import Excerpt
from junior.errors import Invalid, SetupError
from junior.plugins.writes.answers import WatchPullRequest
from junior.sandbox import launch, threads
from junior.sandbox.agents_files import AgentsFiles
from junior.sandbox.equipment import Equipment
from junior.sandbox.gate.judge import Judge
from junior.sandbox.paths import Paths
from junior.sandbox.runner import Runner
from junior.sandbox.shells.processes import Command
from junior.sandbox.workspaces import checkout
from junior.sandbox.workspaces.checkout import Checkout
from junior.sandbox.workspaces.upkeep import Upkeep
from junior.store.access import public
from junior.store.db import Database
from junior.store.workspaces import entries, records

Answer = str | Excerpt | Commit


class Sandbox:
    def __init__(
        self, database: Database, equipment: Equipment, upkeep: Upkeep, guardian: Guardian, watch: WatchPullRequest
    ) -> None:
        self.judge = Judge(guardian, watch)
        self.background: dict[int, Command] = {}
        self.touched: str | None = None
        """The file that the open call has read or written."""
        self._database, self._equipment, self._upkeep = database, equipment, upkeep
        self._run, self._journal, self._settings = guardian.run, guardian.journal, guardian.settings
        self._opened: tuple[Checkout, Paths, AgentsFiles] | None = None
        self._opening = asyncio.Lock()
        self._untold_loss: str | None = None
        self._runner: Runner | None = None
        self._running = contextlib.AsyncExitStack()

    async def answer(self, work: Callable[[Paths], Awaitable[Answer]]) -> Answer:
        """Do a tool's work on the workspace, and add to its result what else the model must know."""
        self.touched = None
        try:
            workspace, paths, agents_files = await self._open_once()
            for note in await workspace.place_entries():
                self.judge.note(note)
            result = await work(paths)
        except ToolError as error:
            error.args = (self._with_notes(str(error)),)  # it keeps its type, which may say that the outcome is unknown
            raise
        except (Invalid, OSError) as error:
            raise ToolError(self._with_notes(checkout.describe(error))) from None
        if isinstance(result, Commit):
            self._require_loss_told()
            return result
        offer = await threads.run(agents_files.next_offer, self._journal.history.steps, self.touched)
        excerpt = result if isinstance(result, Excerpt) else Excerpt(result)
        return dataclasses.replace(excerpt, text="\n".join(filter(None, [self._with_notes(excerpt.text), offer])))

    async def attend(self, call: ToolCall, work: Callable[[], Awaitable[Answer]]) -> Answer:
        """`answer`, for a tool that waits for commands. The gate takes their writes, and may pause the call."""

        async def with_gate(_: Paths) -> Answer:
            if outcome := await self.judge.resume(call):
                return outcome
            failure = None
            async with self.judge.attending(call) as attended:
                try:
                    result = await work()
                except ToolError as error:
                    result = str(failure := error)
            if (wait_for := attended.wait_for) and not isinstance(result, Commit):
                text = self._with_notes(result.text if isinstance(result, Excerpt) else result)
                return Commit(lambda session: Pause(f"{text}\n{wait_for(session).text}"))
            if failure:
                raise failure
            return result

        return await self.answer(with_gate)

    async def runner(self) -> Runner:
        """Call it within `attend`."""
        assert self._opened
        workspace, paths, _ = self._opened
        try:
            self._runner = self._runner or await self._running.enter_async_context(
                launch.started(self._equipment, workspace, paths, self.judge)
            )
        except SetupError as error:
            raise ToolError(f"The sandbox cannot start: {error}") from None
        return self._runner

    async def attachment(self, path: str) -> FileRecord | None:
        """The File of which that path is an unchanged copy, if it is one. Call it within `answer`."""
        assert self._opened
        if not self._opened[0].folder.is_as_placed(path):
            return None
        return await self._journal.read(entries.original, self._run.conversation_id, path)

    async def put(self, path: str, content: io.BytesIO) -> str:
        """Write a file, and give its real path. It takes no notes, so it may run beside an ordered call."""
        try:
            _, paths, _ = await self._open_once()
            resolved, earlier = await threads.run(paths.require_writable, path)
            await self.require_room(content.seek(0, io.SEEK_END) - (earlier.st_size if earlier else 0))
            content.seek(0)
            await threads.run(paths.workspace.write, resolved, content, 0o644)
        except (Invalid, OSError) as error:
            raise ToolError(checkout.describe(error)) from None
        return resolved

    async def require_room(self, size: int) -> None:
        assert self._opened
        await threads.run(self._opened[0].quota.require_room, size)

    async def save(self) -> None:
        """End the commands and store the workspace, so that a child can start from it. Raises `ToolError`."""
        try:
            await self._stop()
            if self._opened or await self._has_unsaved_changes():
                workspace, _, _ = await self._open_once()
                await workspace.save()
                await workspace.hold(self._journal)
        except (Invalid, OSError) as error:
            raise ToolError(f"The workspace could not be stored. {checkout.describe(error)}") from None
        self._require_loss_told()

    async def aclose(self) -> None:
        try:
            await self._stop()
        finally:
            if self._opened:
                self._opened[0].folder.unlock()
                if self._journal.before_end:  # the Run was stopped, or is being handed to another worker
                    self._upkeep.sooner.set()

    async def _open_once(self) -> tuple[Checkout, Paths, AgentsFiles]:
        async with self._opening:
            self._opened = self._opened or await self._open()
            return self._opened

    async def _open(self) -> tuple[Checkout, Paths, AgentsFiles]:
        record = await self._journal.write(records.get_or_create, self._run.conversation_id)
        skills = await self._equipment.skills(await self._journal.read(public.rule_for, self._run.conversation_id))
        folder = await checkout.lock(self._settings, record)
        try:
            workspace = Checkout(self._database, self._settings, self._upkeep.store, record, folder)
            await workspace.hold(self._journal)
        except BaseException:
            folder.unlock()
            raise
        self._journal.before_end = self._end
        self._untold_loss = workspace.workspace.loss
        paths = Paths(folder.tree, skills)
        return workspace, paths, AgentsFiles(paths)

    async def _has_unsaved_changes(self) -> bool:
        record = await self._journal.read(records.find, self._run.conversation_id)
        return bool(record and record.unsaved_since)

    async def _stop(self) -> None:
        self._runner = None
        await self._running.aclose()

    async def _end(self) -> str | None:
        """Store the workspace as the Turn ends or pauses. If that fails, return a notice for people."""
        assert self._opened
        await self._stop()
        try:
            will_resume = not (turn := self._journal.turn).error and (turn.waiting_on or turn.awaiting or turn.held_at)
            if not (will_resume or await self._journal.paused_turns()):  # an approved request may send a file of it
                await threads.run(self._opened[0].folder.clear_tmp)
            await self._opened[0].save(was_told=not self._untold_loss)
        except (Invalid, OSError) as error:
            return (
                f"I could not store this Turn's changes to my files. {checkout.describe(error)} They are only on one "
                "worker's disk, and what was stored before is kept."
            )
        return None

    def _require_loss_told(self) -> None:
        """Keep files from being passed on while the model takes them for newer than they are."""
        if self._untold_loss:
            raise ToolError(
                self._with_notes("This call was not run. Read this, and then make it again if it still fits.")
            )

    def _with_notes(self, text: str) -> str:
        notes = [f"[{note}]" for note in (self._untold_loss, *self.judge.take_notes()) if note]
        self._untold_loss = None
        return "\n".join([text.rstrip(), *notes]).lstrip("\n") if notes else text


class Sandboxes:
    """The sandbox of each Run in this process, for its tools to find."""

    def __init__(self, database: Database, equipment: Equipment, upkeep: Upkeep, watch: WatchPullRequest) -> None:
        self._make = functools.partial(Sandbox, database, equipment, upkeep, watch=watch)
        self._of_run: dict[int, Sandbox] = {}

    def of(self, run: AgentRun) -> Sandbox:
        return self._of_run[id(run)]  # by identity, since a Run that has lost its lease may overlap the next

    @contextlib.asynccontextmanager
    async def during(self, guardian: Guardian) -> AsyncIterator[None]:
        self._of_run[id(guardian.run)] = self._make(guardian)
        try:
            yield
        finally:
            await self._of_run.pop(id(guardian.run)).aclose()
