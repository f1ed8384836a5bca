"""Runs a Conversation's Turns, one after another, until its mailbox is empty."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field

import structlog

from junior.agent import loop, telemetry
from junior.agent.calls.guardian import Guardian
from junior.agent.definition import Agent
from junior.agent.embeddings.embedder import Embedder
from junior.agent.history.history import History
from junior.agent.journal import Journal
from junior.agent.models import providers
from junior.agent.prompt.attachments import Readings
from junior.agent.prompt.recall import Question
from junior.agent.run import AgentRun
from junior.contract import File, TurnError
from junior.periodic_jobs import KeyedTasks
from junior.review import approvals
from junior.sandbox.sandbox import Sandboxes
from junior.settings import Settings
from junior.slack.client import Client
from junior.slack.members.membership import Membership
from junior.slack.members.rechecks import Rechecks
from junior.slack.tools import audiences
from junior.store.access import public
from junior.store.budgets import subjects
from junior.store.conversations import leases
from junior.store.conversations.leases import Lease, LeaseLost
from junior.store.db import BadRecord, Database, NewerRecord, Session, Unavailable
from junior.store.search.memory_vectors import Embedding
from junior.tools.past.tools import SlackFacts
from junior.worker import (
    claims,
    delivery,
    file_readings,
    histories,
    member_checks,
    redelivery,
    scheduling,
    titles,
    transcription_costs,
)
from junior.worker.claims import Claim
from junior.worker.feed import Feed
from junior.worker.histories import CachedHistory
from junior.worker.redelivery import Redelivery

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class Drain:
    database: Database
    settings: Settings
    agent: Agent
    feed: Feed
    title_jobs: KeyedTasks
    slack: Client | None
    sandboxes: Sandboxes
    embedder: Embedder
    _histories: MutableMapping[str, CachedHistory] = field(default_factory=histories.cache)

    @functools.cached_property
    def _rechecks(self) -> Rechecks | None:
        return Rechecks(Membership(self.slack, self.database)) if self.slack else None

    @functools.cached_property
    def _audiences(self) -> SlackFacts | None:
        if self.slack and self._rechecks:
            return audiences.facts(self.slack, self.database, self._rechecks.membership)
        return None

    async def __call__(self, lease: Lease, others_wait: Callable[[], bool]) -> None:
        """Take the lease and work, or return at once if another worker has it."""
        structlog.contextvars.clear_contextvars()  # they may be those of the Turn whose commit woke this one
        structlog.contextvars.bind_contextvars(conversation_id=lease.conversation_id)
        try:
            await self._run_turns(lease, others_wait)
        except LeaseLost:
            log.info("The lease is gone")
        except asyncio.CancelledError:
            await self._leave(lambda session: claims.hand_back(session, lease))
            raise
        except NewerRecord as error:
            log.warning("The Conversation is left for a newer worker", cause=str(error))
            await self._leave(lambda session: leases.leave_for_newer(session, lease))
        except BadRecord as error:
            log.error("The Conversation is set aside until its next input", cause=str(error))
            await self._leave(lambda session: leases.set_aside(session, lease.conversation_id))
        except Exception:
            log.exception("The Run broke off, and will be tried again")
            retry_in = self.settings.junior_retry_seconds
            await self._leave(lambda session: leases.release(session, lease, retry_in=retry_in))

    async def _run_turns(self, lease: Lease, others_wait: Callable[[], bool]) -> None:
        cached, skills = self._histories.pop(lease.conversation_id, CachedHistory()), self.agent.skills
        take_for: float | None = self.settings.junior_lease_seconds
        readings: Readings = {}
        embeddings: dict[str, Embedding | None] = {}
        while claim := await self.database.write(
            claims.next_claim,
            lease,
            cached,
            skills,
            readings,
            embeddings if self.embedder.name else None,
            take_for,
            background=True,
        ):
            take_for = None
            if isinstance(claim, list):
                readings = {**readings, **await self._read_files(lease, claim)}
                continue
            if isinstance(claim, Question):
                embeddings[claim.key] = await self.embedder.for_turn(claim.text, "query", claim.payers)
                continue
            readings, embeddings = {}, {}
            if isinstance(claim, Redelivery):
                await redelivery.run(claim, self.slack, self.database, self.settings, lease)
            else:
                with structlog.contextvars.bound_contextvars(turn_id=claim.turn.turn_id):
                    if self._audiences:
                        claim = await member_checks.confirm_readers(self._audiences, self.database, claim)
                    journal = await self._run(lease, claim)
                cached = claim.cached
                if not journal.holds_lease:
                    break
            if others_wait():
                await self.database.write(claims.give_way, lease, background=True)
                break
        if cached.weight <= histories.MAX_WEIGHT:
            self._histories[lease.conversation_id] = cached

    async def _read_files(self, lease: Lease, attached: Sequence[File]) -> Readings:
        window = self.agent.window(self.agent.model, self.settings)
        return await file_readings.read(
            self.database, self.settings, window, lease.conversation_id, attached, of_input=True
        )

    async def _run(self, lease: Lease, claim: Claim) -> Journal:
        conversation, turn = claim.conversation, claim.turn
        run = AgentRun(
            conversation_id=conversation.conversation_id,
            turn_id=turn.turn_id,
            source=turn.source,
            actor=claim.actor,
            location=claim.location,
            delivery=delivery.for_run(turn.source, conversation, self.slack, self.database, self.settings, lease),
        )
        if rechecks := self._rechecks:
            await member_checks.confirm(rechecks, self.database, lease, claim, self.settings.junior_retry_seconds)
        await member_checks.confirm_issue(self.settings, self.database, lease, claim)
        agent = self.agent.where(public.rule_at(self.database.policy, claim.root))
        journal = await self._open_journal(lease, claim)
        ask = functools.partial(approvals.request, seconds=self.settings.junior_approval_seconds)
        with (
            telemetry.run(journal, self.agent.model_for(turn), self.settings.junior_bot_name),
            self.feed.writing(conversation.conversation_id, turn.turn_id, conversation.last_event_seq) as on_text,
            transcription_costs.charged_to(
                functools.partial(subjects.of_turn, turn=turn), self.database, self.settings.junior_timezone
            ),
        ):
            async with self.sandboxes.during(guardian := Guardian(agent, run, journal, self.settings, ask)):
                await loop.run(agent, run, journal, self.settings, on_text, guardian)
        if error := journal.turn.error:
            may_quote = error.code in ("model_refused", "model_unavailable")  # the provider's words stay on the Turn
            log.warning("The Turn failed", code=error.code, detail=None if may_quote else error.detail)
        elif journal.turn.outage_since:
            log.warning("The model is not answering, so the Turn waits", since=journal.turn.outage_since.isoformat())
        else:
            log.info(f"The Turn is {journal.turn.status}", seconds=journal.turn.seconds)
        if conversation.title is None and journal.turn.status == "completed":
            job = functools.partial(
                titles.write, self.database, self.agent.fast_model, turn, self.settings.junior_timezone
            )
            self.title_jobs.start(conversation.conversation_id, job)
        return journal

    async def _open_journal(self, lease: Lease, claim: Claim) -> Journal:
        """The Turn, ready for the loop: recovered if it was interrupted, or failing if it cannot go on."""
        history, error = claim.cached.history, None
        has_delivery = claims.has_delivery_in(claim.conversation)
        max_attempts = self.settings.junior_turn_attempts
        if isinstance(claim.new_steps, BadRecord):
            history, error = History(), TurnError(code="bad_record", detail=f"{claim.new_steps}.")
        else:
            history.extend(claim.new_steps)
            if claim.turn.attempts > max_attempts:
                error = TurnError(code="attempt_limit", detail=f"It was interrupted {max_attempts} times.")
        if providers.is_on_trial(self.settings) and has_delivery(claim.turn.source):
            error = TurnError(code="model_missing", detail=f"I have no model yet: {providers.ALTERNATIVES}.")
        journal = Journal(
            claim.turn,
            history,
            claim.undelivered,
            self.database,
            lease,
            self.settings,
            self.agent.skills,
            _has_delivery=has_delivery,
            _root_has_delivery=claims.has_delivery_in(claim.root),
            _read_files=functools.partial(self._read_files, lease),
        )
        if error and not claim.turn.error:
            await journal.fail(error)
        elif claim.interrupted or claim.turn.error:
            await loop.recover(self.agent, journal)
        while claim.turn.attempts > 2 * max_attempts and journal.undelivered:  # even the failure notice keeps crashing
            await journal.mark_delivered(journal.undelivered[0], loop.INTERRUPTED)
        return journal

    async def _leave(self, write: Callable[[Session], None]) -> None:
        try:
            with contextlib.suppress(LeaseLost):
                await self.database.write(write, timeout_seconds=scheduling.STOP_SECONDS - 1)
        except Unavailable as error:
            log.warning("The Conversation waits for its lease to run out", cause=str(error))
