"""One trial: a new Junior plays the story, and meets one fault on the way."""

import asyncio
import contextlib
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg
import sqlalchemy as sa

from junior.contract import AuditRecord, SpendRecord, StepRecord, TurnRecord
from junior.slack.outbound import delivery
from junior.store.db import Database, Unavailable, engines, rows
from junior.store.github import inbox
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.github import FakeGitHub
from junior.testing.model import FakeModel
from junior.testing.slack import FakeSlack
from tests.crashes import checks, faults, people, story

_LEASE_SECONDS = 1.5
_STALL_SECONDS = 3
# PostgreSQL takes a frozen process's locks away after 15 seconds. SQLite waits for it to come back.
_LONGEST_FREEZE = {"sqlite": 6, "postgres": 25}
_FULL_AT_BYTES = 2**15  # the database's next write lies past this, and the end of the log does not

_WORK_LEFT = sa.text("""
    SELECT 'a Conversation is due' FROM junior_conversations WHERE due_at IS NOT NULL
    UNION ALL SELECT 'an event is in the inbox' FROM junior_slack_inbox
    UNION ALL SELECT 'a progress mark is stored' FROM junior_slack_marks
    UNION ALL SELECT 'a review item is open' FROM junior_review_items WHERE status = 'open'
""")


@dataclass(frozen=True)
class Outcome:
    struck: bool
    """Some points depend on timing, such as the third renewal of a lease, and a trial may never get there."""
    breaches: dict[str, str]
    points: list[str]
    """Those that a trial without a fault went through."""
    logs: str
    was_commenting: bool
    """Whether it was stopped between its last check of the lease and GitHub's answer to a comment."""


def play(folder, way, url, fault=None, postgres=None, planted=""):
    """`postgres` is the server to restart. `planted` is Python that breaks Junior, to show that a check can fail."""
    shutil.copytree(Path(__file__).parent / "app", folder / "app")
    (folder / "app/tools/planted.py").write_text(planted)
    with (
        FakeModel() as model,
        FakeGitHub() if way == "github" else FakeSlack() as fake,
        Database(engines.create(url)) as database,
        Deployment(folder, model.settings | ({} if way == "mcp" else fake.settings), url) as junior,
    ):
        return _Trial(junior, model, fake, people.WAYS[way](junior, fake), database, postgres).play(fault)


class _Trial:
    def __init__(self, junior, model, fake, people, database, postgres):
        self.junior, self.model, self.fake, self.database, self.postgres = junior, model, fake, database, postgres
        self.mind, self.people = story.Model(model), people
        self.woken = self.killed = None

    def play(self, fault):
        victim = self.serve(JUNIOR_LEASE_SECONDS=str(_LEASE_SECONDS), **self.arm(fault))
        (self.junior.folder / "begun").touch()
        self.people.start()
        try:
            ended = self.follow(lambda: self.has("stopped") or self.is_over())
            if stopped := self.has("stopped"):  # asked once: Slack's last echo may take it to its point at any time
                self.strike(victim, fault)
                ended = self.follow(self.is_over)
        finally:
            self.people.leave()
        breaches = checks.breaches(self.evidence())
        if not ended:
            breaches["ended"] = self.left() or "only after a minute"
        if exits := [each.returncode for each in self.junior.processes if each.returncode and each is not self.killed]:
            breaches["survived"] = f"a process exited with {exits}"
        if refused := self.model.violations + self.fake.violations:
            breaches["well_formed"] = "; ".join(refused)
        failed = fault and fault.kind in faults.OF_A_CALL and not (self.fake.api.script or self.mind.failures)
        struck = failed or (stopped and (fault.kind != "disk" or self.has("refused")))
        return Outcome(bool(struck), breaches, self.lines("points"), self.junior.logs, self.has("commenting"))

    def arm(self, fault):
        """Gives the victim's settings."""
        if fault is None:
            return {"LIST_POINTS": "1"}
        name, number = fault.place.partition(":")[2], int(fault.number)
        if fault.kind in ("slack", "github"):
            self.fake.script(name, *[None] * (number - 1), faults.OF_A_CALL[fault.kind][fault.how])
        elif fault.kind == "model":
            self.mind.failures[name, number] = faults.MODEL[fault.how]
        return {"STOP_AT": fault.point}

    def strike(self, victim, fault):
        match fault.kind:
            case "kill":
                self.killed = victim.kill()
                self.serve()
            case "freeze" | "stall":
                self.serve()
                self.wait(self.is_over, _STALL_SECONDS if fault.kind == "stall" else _LONGEST_FREEZE[fault.database])
                self.wake(victim)
                self.wait(lambda: False, 1)  # its chance to do harm, of which there may be no sign to wait for
                if fault.place == "slack:chat.postMessage" or self.has("commenting"):
                    self.wait(self.people.deleted, delivery.GRACE_SECONDS)
            case "restart":
                self.postgres.stop("immediate")
                self.wake(victim)
                self.wait(lambda: self.has("refused"))
                self.postgres.start()
            case "disk":
                with _full_disk([victim.pid] if self.database.is_sqlite else _writers(self.junior.database_url)):
                    self.wake(victim)
                    self.wait(lambda: self.has("refused") or self.is_over())
                    self.wait(lambda: False, 1)

    def serve(self, **settings):
        server = self.junior.serve(**settings)
        self.people.listen(server)
        return server

    def wake(self, victim):
        self.woken = victim
        with contextlib.suppress(ProcessLookupError):  # the `survived` check reports that
            victim.send_signal(signal.SIGCONT)

    def wait(self, condition, seconds=waiting.PATIENCE):
        deadline = time.monotonic() + seconds
        while not (met := condition()) and time.monotonic() < deadline:
            time.sleep(0.1)
            if self.woken:  # it says that it has stopped just before it does, so the first signal may be early
                self.wake(self.woken)
        return met

    def follow(self, condition):
        """Wait for as long as the story moves, since on a busy machine it may move very slowly."""
        while True:
            before = self.progress()
            if (met := self.wait(condition)) or self.progress() == before:
                return met

    def progress(self):
        """It has an end, so a Junior that goes round in circles is not followed for ever."""
        return min(len(self.people.shown(self.read)) + self.people.accepted.is_set() + len(self.model.requests), 50)

    def is_over(self):
        return not self.left()

    def left(self):
        if not self.people.accepted.is_set():
            return "an input is not acknowledged"
        if seen := self.people.left():
            return seen
        try:
            work = self.read(_work_left, timeout_seconds=0.05)
        except Unavailable:
            return "the database is away"
        return work or self.people.left()

    def may_have_dropped_a_reply(self, turns):
        """A process that wakes to find its lease gone cancels the reply that it was reading, and charges for it."""
        if self.killed or not self.has("stopped"):
            return False
        steps = self.read(lambda session: rows.where(session, StepRecord))
        responses = sum(step.payload.type == "model_response" for step in steps)
        verdicts = sum(turn.usage.output_tokens for turn in turns)
        return responses < len(self.model.requests) or verdicts < self.mind.verdicts

    def evidence(self):
        turns = self.read(lambda session: rows.where(session, TurnRecord))
        return checks.Evidence(
            posts=self.people.shown(self.read),
            deleted=len(self.people.deleted()),
            effects=self.lines("effects"),
            told=[text for request in self.model.requests for text in request.results + request.parts],
            verdicts=self.mind.verdicts,
            was_cut=self.mind.was_cut or self.may_have_dropped_a_reply(turns),
            turns=turns,
            spend=self.read(lambda session: rows.where(session, SpendRecord)),
            audit_log=self.read(lambda session: rows.where(session, AuditRecord)),
        )

    def read(self, work, timeout_seconds=waiting.PATIENCE):
        return asyncio.run(self.database.read(work, timeout_seconds=timeout_seconds))

    def has(self, name):
        return (self.junior.folder / name).exists()

    def lines(self, name):
        return (self.junior.folder / name).read_text().splitlines() if self.has(name) else []


def _work_left(session):
    return session.connection.scalar(_WORK_LEFT) if inbox.is_empty(session) else "a comment is in the inbox"


@contextlib.contextmanager
def _full_disk(pids):
    """Those processes can write no file past its first few pages. The machine's disk is not touched."""

    def limit(size):
        for pid in pids:
            with contextlib.suppress(FileNotFoundError):  # it has exited
                owner = Path(f"/proc/{pid}").stat()  # under root, PostgreSQL runs as another user
                command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
                subprocess.run(command, user=owner.st_uid, group=owner.st_gid, capture_output=True)

    limit(_FULL_AT_BYTES)
    try:
        yield
    finally:
        limit("unlimited")


def _writers(url):
    """The processes of the trial's own PostgreSQL. One that cannot write its log panics, and the server recovers."""
    with psycopg.connect(url) as connection:
        return [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")]
