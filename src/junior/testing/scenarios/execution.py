"""Does what a scenario says, one action at a time."""

from collections.abc import Callable
from typing import assert_never

from junior.contract import (
    ConversationRecord,
    DaysAction,
    DeskAction,
    DispatchAction,
    EventAction,
    EventTaskAction,
    LocalAction,
    ResumeAction,
    ReviewItem,
    ScenarioAction,
    ScenarioGiven,
    ScenarioOutcome,
    ScheduledTaskAction,
    SendAction,
    SignInAction,
    SlackAction,
    WatchAction,
    WebAction,
)
from junior.store.conversations import conversations
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.slack import inbox
from junior.testing import waiting
from junior.testing.model import FakeModel
from junior.testing.oauth import FakeOauth
from junior.testing.processes import Process
from junior.testing.scenarios import ageing, browser, conversation_setup, dashboard, entries, script
from junior.testing.scenarios.cells import Cell
from junior.testing.scenarios.chats import Chats
from junior.testing.scenarios.entries import Sending
from junior.testing.scenarios.environment import Stage
from junior.testing.scenarios.holds import Holds
from junior.testing.scenarios.reviews import Desk
from junior.testing.scenarios.thread import Thread
from junior.testing.scenarios.wakes import Wakes

_ALL = rows.table(ConversationRecord)
_AT_WORK = _ALL.select().where(_ALL.c.due_at.is_not(None))


class Play:
    """One scenario in progress, in a new Conversation."""

    def __init__(self, stage: Stage, model: FakeModel, oauth: FakeOauth, cell: Cell) -> None:
        scenario, self.given = cell.scenario, cell.scenario.given or ScenarioGiven()
        self.stage, self.model, self.entry = stage, model, cell.entry
        self._oauth = oauth
        self.expected = scenario.then
        self.folder = stage.deployment.folder
        self.thread = Thread(stage.slack, self.given, cell.place)
        location = self.thread.location if entries.is_placed(scenario) else None
        self._wakes = Wakes(stage, self.thread, location, cell.entry)
        self.creator = conversation_setup.creator(cell)
        for actor in conversation_setup.cast(cell):
            self.thread.member(actor)
        self._desk = Desk(stage, self.thread, self.creator, cell.entry)
        self._chats = Chats(stage, self.creator)
        self.conversation_id = conversation_setup.conversation(stage, cell, self.thread.location)
        replies = [script.reply(scripted) for scripted in scenario.model or []]
        to_child = [script.reply(scripted) for scripted in scenario.child_model or []]
        self.holds = Holds(self.folder, [*replies, *to_child])
        model.script(*to_child, when=script.OF_A_CHILD)  # first, since any request may take the others
        model.script(*replies)
        if scenario.guardian is not None:
            model.guardian_reply = script.guardian(scenario.guardian)

    def act(self, action: ScenarioAction) -> None:
        """Do it, and wait until Junior has nothing left to do or is held. So no scenario races with Junior."""
        match action:
            case SendAction() | WebAction() | LocalAction() | SlackAction():
                self._send(entries.sending(action, self.entry))
            case WatchAction():
                self._wakes.watch(self.conversation_id, action.watch)
            case EventAction():
                self.conversation_id = self._wakes.event(action.event) or self.conversation_id
            case ScheduledTaskAction():
                self.conversation_id = self._wakes.scheduled_task(action.scheduled_task)
            case EventTaskAction():
                self._wakes.event_task(action.event_task)
            case DispatchAction():
                self.conversation_id = self._wakes.dispatch(action.dispatch)
            case ResumeAction():
                self._resume(action.resume)
            case SignInAction():
                announced = self.stage.client(self.creator).messages(self.conversation_id)
                browser.connect(self.stage, self._oauth, announced, action.sign_in)
            case DeskAction():
                self._desk.act(action.review, self.review_items())
            case DaysAction():
                ageing.pass_days(self.stage, [self.conversation_id, *self.children()], action.days)
            case "erase":
                with self.holds.dropped():
                    self._erase()
            case "turn-private":
                self.thread.turn_private()
            case "archive" | "unarchive":
                self.thread.set_archived(action == "archive")
            case "retry-delivery":
                self._retry_deliveries()
            case "release":
                assert self.holds.count(), "Nothing is held, so there is nothing to release"
                self.holds.release()
            case "cancel":
                with self.holds.dropped():
                    self._cancel()
            case "crash":
                self._restart(Process.kill, self._after_crash)
            case "restart":
                self._restart(Process.terminate, self.holds.release)
            case _:
                assert_never(action)
        waiting.until(self._is_settled, "Junior to finish its work")
        self._find_thread()
        self.thread.see_cards()
        if not self.holds.count():
            self.stage.dismiss_worker()
            self._chats.check(self.conversation_id)
            waiting.until(lambda: not self.thread.shows_progress(), "the progress mark in Slack to be removed")

    def children(self) -> list[str]:
        found = self.stage.deployment.database.transact(
            lambda session: conversations.children(session, self.conversation_id)
        )
        return [child.conversation_id for child in found]

    def review_items(self) -> list[ReviewItem]:
        reader = self.stage.client(self.creator)
        messages = [message for each in [self.conversation_id, *self.children()] for message in reader.messages(each)]
        ids = dict.fromkeys(message.review_item_id for message in messages)
        return [reader.review_item(item_id) for item_id in ids if item_id]

    def _find_thread(self) -> None:
        """Until a thread's first mention is taken in, the scenario knows only its key."""
        key = self.conversation_id
        found = self.stage.deployment.database.transact(lambda session: conversations.of_thread(session, key))
        self.conversation_id = found.conversation_id if found else key

    def _send(self, sending: Sending) -> None:
        text = script.raw(sending.text)
        if sending.entry == entries.HTTP:
            self.stage.client(sending.actor).send(self.conversation_id, text)
            self.stage.need_worker()
        elif sending.entry == entries.DASHBOARD:
            writer = self.stage.client(sending.actor)
            self.conversation_id = dashboard.send(writer, self.conversation_id, text, self.given.visibility)
        elif sending.entry == entries.CLI:
            self._chats.send(self.conversation_id, text)
        else:
            assert sending.actor
            self.thread.say(sending.actor, text, mention=sending.mention)

    def _resume(self, outcome: ScenarioOutcome) -> None:
        reader = self.stage.client(self.creator)
        tree = [self.conversation_id, *self.children()]
        paused = [(each, turn) for each in tree for turn in reader.turns(each) if turn.waiting_on]
        assert paused, "No tool call waits, so there is nothing to resume"
        conversation_id, turn = paused[0]
        assert turn.waiting_on
        actor = turn.actor.email.partition("@")[0] if turn.actor and turn.actor.email else None
        status = outcome.status or "completed"
        self.stage.client(actor).resume(conversation_id, turn.turn_id, turn.waiting_on[0], outcome.text, status)
        self.stage.need_worker()

    def _retry_deliveries(self) -> None:
        reader = self.stage.client(self.creator)
        failed = [message for message in reader.messages(self.conversation_id) if message.delivery_error]
        assert failed, "No Delivery has failed, so there is nothing to retry"
        for message in failed:
            response = reader.http.post(
                f"/api/conversations/{self.conversation_id}/messages/{message.message_id}/retry"
            )
            assert response.is_success, f"The retry is refused: {response.text}"
        self.stage.need_worker()

    def _cancel(self) -> None:
        if self._chats.interrupt():
            return
        if self.entry == entries.DASHBOARD:
            dashboard.cancel(self.stage.client(self.creator), self.conversation_id)
        else:
            self.stage.client(self.creator).cancel(self.conversation_id)

    def _erase(self) -> None:
        response = self.stage.client(None).http.delete(f"/api/conversations/{self.conversation_id}")
        assert response.is_success, f"The Conversation is not erased: {response.text}"
        self._chats.end(Process.wait)  # nothing is stored that their results could be held to

    def _restart(self, stop: Callable[[Process], object], meanwhile: Callable[[], object]) -> None:
        self._chats.end(stop)
        self.stage.restart(stop, meanwhile)
        if not self._is_settled():
            self.stage.need_worker()

    def _after_crash(self) -> None:
        """Move the end of the dead process's leases to now, in place of waiting for it."""

        def move(session: Session) -> None:
            session.connection.execute(_ALL.update().where(_ALL.c.lease_token.is_not(None)), {"due_at": session.now})

        self.holds.release()
        self.stage.deployment.database.transact(move)

    def _is_settled(self) -> bool:
        """Whether every Conversation that has work is held."""
        self.stage.check_alive()
        self.stage.slack.settle()
        held = self.holds.count()

        def look(session: Session) -> bool:
            return inbox.is_empty(session) and len(session.connection.execute(_AT_WORK).all()) <= held

        return self.stage.deployment.database.transact(look)
