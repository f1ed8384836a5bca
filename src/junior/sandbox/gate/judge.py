"""Decides on the writes that reach one Run's gate, and records each before it is sent."""

import asyncio
import contextlib
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from junior.agent.calls import rulings
from junior.agent.calls.guardian import Guardian
from junior.agent.tool import Commit, Pause, Use
from junior.contract import AuditVerdict, OutsideRequest, OutsideRequestRecord, OutsideStatus, ToolCall
from junior.plugins.writes import answers, branches
from junior.plugins.writes.answers import WatchPullRequest
from junior.plugins.writes.write import Write
from junior.sandbox.gate.proxy import Refusal
from junior.store.conversations import outside_requests, review_items
from junior.store.db import Session, rows
from junior.store.github import issues

FORK = "This Conversation has code from a fork, and its commands have no credentials"

_STANDS_FOR = "httpRequest"
_MAX_WRITES = 200
_MAX_NOTES = 10
_SETTLE_SECONDS = 5
_DESCRIPTION = (
    "A command in the agent's sandbox sends this request, with the credential of the person or the team. Judge the "
    "request. Pushing a branch of its own, and opening a pull request, are easy to undo."
)


@dataclass
class Attended:
    """What the gate has seen while one tool call was open."""

    call: ToolCall
    reads: Counter[str] = field(default_factory=Counter)
    wait_for: Callable[[Session], Pause] | None = None
    """Asks for an approval or a sign-in, in the transaction that stores the call's result."""


class Judge:
    def __init__(self, guardian: Guardian, watch: WatchPullRequest) -> None:
        self.guardian, self.run = guardian, guardian.run
        self.attended: Attended | None = None
        self.latest_call: ToolCall
        self._journal, self._watch = guardian.journal, watch
        self._notes: dict[str, None] = {}
        self._refused: set[str] = set()
        self._unknown: dict[str, OutsideRequest] = {}
        self._writer: asyncio.Task[object] | None = None
        self._one_at_a_time = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def attending(self, call: ToolCall) -> AsyncIterator[Attended]:
        """Take writes for as long as this call is open. At any other time there is no call to pause, or to tell."""
        self.attended = attended = Attended(call)
        self.latest_call = call
        try:
            yield attended
        finally:
            self.attended = None
        if (writer := self._writer) and self._one_at_a_time.locked():  # its command has ended without the answer
            timer = asyncio.get_running_loop().call_later(_SETTLE_SECONDS, writer.cancel)
            async with self._one_at_a_time:
                timer.cancel()
        if attended.reads:
            await self._journal.write(self._add_reads, attended)

    def note(self, text: str) -> None:
        """Tell the model, since a program may not show what the gate has answered."""
        if len(self._notes) < _MAX_NOTES:
            self._notes[text] = None

    def take_notes(self) -> list[str]:
        notes = [*self._notes, *map(outside_requests.describe, self._unknown.values())]
        self._notes, self._unknown = {}, {}
        return notes

    def wait_for_sign_in(self, plugin: str, pause: Commit) -> Refusal:
        def ask(session: Session) -> Pause:
            pause.write(session)
            return Pause(
                f"It is waiting for the person, who gets a link, to sign in to {plugin}. Unless the command has sent a "
                "write, it then runs again from its start."
            )

        if self.attended and not self.attended.wait_for:
            self.attended.wait_for = ask
        return Refusal(f"The person has not signed in to {plugin}. A command in the foreground gets them a link.")

    async def resume(self, call: ToolCall) -> str | None:
        """The result of a call that has waited, or None if its command can simply be run again."""

        def release(session: Session) -> str | None:
            for record in outside_requests.of_call(session, self.run, call.call_id):
                if (request := record.request).status == "asked":
                    rows.update(session, record, request=rows.changed(request, status="approved"))
                    return (
                        f"A person approved this request, which has not been sent yet: {request.summary}. Send exactly "
                        "that request again, and it passes once. Do not repeat the rest of the command."
                    )
            asked = review_items.elicitations_of(session, self.run.conversation_id, self.run.turn_id)
            if any(item.server_request and item.server_request.call.call_id == call.call_id for item in asked):
                return None  # its MCP server waits for that answer
            sent = outside_requests.describe_sent(session, self.run, call.call_id)
            intro = "The person has signed in. Run the rest of the command again. It had already sent these:"
            return "\n".join([intro, *sent]) if sent else None

        return await self._journal.write(release) if self._journal.turn.released else None

    async def fork_origin(self) -> str | None:
        return await self._journal.read(issues.fork_origin, self.run.conversation_id)

    async def require_allowed(self, plugin: str, host: str) -> None:
        """Raise `Refusal` if this Turn may not so much as read from a plugin. `httpRequest`'s rules hold here too."""
        if (ruling := await self.guardian.fixed(Use(_STANDS_FOR, plugin, host))) and ruling.verdict == "deny":
            if plugin not in self._refused:  # a program may try again and again
                self._refused.add(plugin)
                await self.guardian.record(Use(self.latest_call.name, plugin, host), ruling, is_write=False)
            raise Refusal(f"{ruling.by} denies {_STANDS_FOR}, and so every request, to {plugin}. {ruling.reason}")

    @contextlib.asynccontextmanager
    async def admitting(
        self, plugin: str, host: str, write: Write, get: branches.Get
    ) -> AsyncIterator[OutsideRequestRecord]:
        """Raise `Refusal`, or record the write as unknown. The caller sends it, and calls `conclude` or `withdraw`."""
        async with self._one_at_a_time:
            self._writer = asyncio.current_task()
            record = await self._decide(plugin, host, write, get)
            self._unknown[record.request_id] = record.request
            yield record

    async def conclude(
        self, record: OutsideRequestRecord, write: Write, status: int, answer: bytes, *, was_heard: bool = True
    ) -> None:
        if note := await self._journal.write(answers.record, self.run, record, write, status, answer, self._watch):
            self._notes[note] = None
        if not answers.is_conclusive(status):
            return
        self._unknown.pop(record.request_id, None)
        if not was_heard:
            passed = rows.changed(record.request, status="passed", http_status=status)
            self._notes[f"{outside_requests.describe(passed)} The command did not wait for that answer."] = None

    async def withdraw(self, record: OutsideRequestRecord) -> None:
        """Forget a write that never left."""
        self._unknown.pop(record.request_id, None)
        await self._journal.write(rows.delete, record)

    async def _decide(self, plugin: str, host: str, write: Write, get: branches.Get) -> OutsideRequestRecord:
        if not (attended := self.attended):
            raise Refusal(
                f"A command that has ended, or is in the background, may only read. Not sent: {write.summary}."
            )
        if await self.fork_origin():
            raise Refusal(f"{FORK}, so only httpRequest may write. Not sent: {write.summary}.")
        call = attended.call
        use = Use(call.name, plugin, host)
        fixed = await self.guardian.fixed(Use(_STANDS_FOR, plugin, host), is_write=True)
        # An approval does not count once the policy has come to name other approvers.
        digest = " ".join([write.digest, *((fixed and fixed.approvers) or [])])

        def add(session: Session, status: OutsideStatus) -> OutsideRequestRecord:
            request = OutsideRequest(host=host, summary=write.summary, status=status)
            return outside_requests.add(
                session, self.run, call.call_id, request, digest=digest if status == "asked" else None
            )

        def let_pass(session: Session, verdict: AuditVerdict) -> OutsideRequestRecord:
            rulings.record(session, self._journal.turn, use, verdict)
            return add(session, "unknown")

        def pass_if_approved(session: Session) -> OutsideRequestRecord | None:
            return let_pass(session, "approved") if outside_requests.use_approval(session, self.run, digest) else None

        if not (fixed and fixed.verdict == "deny") and (approved := await self._journal.write(pass_if_approved)):
            return approved
        earlier = await self._journal.read(outside_requests.of_turn, self.run)
        if attended.wait_for or sum(each.request.status != "read" for each in earlier) >= _MAX_WRITES:
            cause = "an earlier request waits for a person" if attended.wait_for else f"a Turn may make {_MAX_WRITES}"
            raise Refusal(f"This write was not sent, since {cause}: {write.summary}.")
        created = await self._journal.read(outside_requests.created_refs, self.run.conversation_id)
        arguments = json.dumps({"does": write.summary, "request": write.details}, ensure_ascii=False)
        ruling = rulings.with_risk(fixed, await branches.reason_for_person(write, get, created))
        ruling = ruling or await self.guardian.judge(call.name, _DESCRIPTION, arguments)
        if ruling.verdict == "allow":
            return await self._journal.write(let_pass, "allow")
        if ruling.verdict == "deny":
            await self._journal.write(add, "denied")
            await self.guardian.record(use, ruling, is_write=True)
            raise Refusal(f"{ruling.by} denied this request, and it was not sent: {write.summary}. {ruling.reason}")

        def ask(session: Session) -> Pause:
            add(session, "asked")
            rulings.record(session, self._journal.turn, use, "ask")
            self.guardian.ask(session, self.run, call, ruling, (f"{write.summary[:120]}?", write.details))
            return Pause(f"It is waiting for a person's approval of this request: {write.summary}.")

        attended.wait_for = ask
        raise Refusal(f"This request was not sent, since it needs approval: {write.summary}. {ruling.reason}")

    def _add_reads(self, session: Session, attended: Attended) -> None:
        for host, count in attended.reads.items():
            request = OutsideRequest(host=host, summary=f"{count:,} read{'s' * (count > 1)}", status="read")
            outside_requests.add(session, self.run, attended.call.call_id, request)
