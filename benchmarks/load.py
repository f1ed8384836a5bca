"""One `junior serve` on SQLite under a crowd and a slow model: how soon it acknowledges, and how much it holds."""

import asyncio
import statistics
import time
from dataclasses import dataclass

import psutil

from benchmarks import crowd, model, stage, workload
from junior.contract import InboundMessage, LocalSource, TextInput
from junior.store.conversations import conversations, mailbox
from junior.store.db import Database, Session

MODEL_SECONDS = 1


@dataclass(frozen=True)
class Load:
    people: int
    turns_a_second: float
    """Of those from Slack."""
    acknowledgements: list[float]
    resident_bytes: list[int]
    """After each Turn."""

    def acknowledgement(self, percentile: int) -> float:
        return statistics.quantiles(self.acknowledgements, n=100)[percentile - 1]

    def resident(self, tenth: int) -> float:
        """The median over that tenth of the Turns, counted from 1."""
        turns = len(self.resident_bytes)
        return statistics.median(self.resident_bytes[turns * (tenth - 1) // 10 : turns * tenth // 10])


def run(people: int, from_slack: int, turns: int) -> Load:
    """After those from Slack come lighter Turns, which make up the number in less time."""
    light = range(from_slack, turns)
    with stage.set_up(model.after(MODEL_SECONDS, known=light)) as junior:
        process, resident = junior.serve(), list[int]()

        def note_memory(done: int) -> None:
            resident.extend([process.memory_info().rss] * (done - len(resident)))

        asyncio.run(crowd.Crowd(junior.slack).ask(1, range(turns, turns + 1)))  # the first Turn has imports to do
        asking, started = crowd.Crowd(junior.slack, note_memory), time.perf_counter()
        asyncio.run(asking.ask(people, range(from_slack)))
        rate = from_slack / (time.perf_counter() - started)
        with Database.open(f"sqlite:///{junior.folder}/.junior/junior.db") as database:
            for wave, start in enumerate(light[::people]):
                orders = range(start, min(start + people, turns))
                _admit(database, f"light{wave // workload.TURNS_A_CONVERSATION}", orders)
                while len(resident) < orders.stop:
                    time.sleep(0.25)
                    assert process.status() != psutil.STATUS_ZOMBIE, "the server has ended"
                    note_memory(asyncio.run(database.read(_completed)) - 1)
        return Load(people, rate, asking.acknowledgements, resident)


def _admit(database: Database, name: str, orders: range) -> None:
    def admit(session: Session) -> None:
        for seat, number in enumerate(orders):
            words = TextInput(type="text", text=workload.order(number).question)
            conversations.create(session, f"{name}-{seat}")
            mailbox.admit(session, f"{name}-{seat}", InboundMessage(source=LocalSource(kind="local"), input=words))

    database.transact(admit)


def _completed(session: Session) -> int:
    rows = session.connection.exec_driver_sql("SELECT status, count(*) FROM junior_turns GROUP BY status")
    counts: dict[str, int] = {row[0]: row[1] for row in rows}
    assert counts.keys() <= {"running", "completed"}, counts
    return counts["completed"]
