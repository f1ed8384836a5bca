"""Does what a scenario says, one action at a time."""

import signal
import uuid
from collections.abc import Callable
from typing import assert_never

from junior.contract import (
    ChatResult,
    LocalAction,
    ResumeAction,
    Scenario,
    ScenarioAction,
    ScenarioGiven,
    ScenarioOutcome,
    SendAction,
    SlackAction,
    WebAction,
    wire,
)
from junior.slack import threads
from junior.store import conversations, slack_inbox
from junior.store.session import Session
from junior.testing import probe, waiting
from junior.testing.model import FakeModel, Hold
from junior.testing.processes import Process
from junior.testing.scenarios import entries, script
from junior.testing.scenarios.entries import Entry, Sending
from junior.testing.scenarios.stage import Stage
from junior.testing.scenarios.thread import Thread


class Play:
    """One scenario in progress, in a new Conversation."""

    def __init__(self, stage: Stage, model: FakeModel, scenario: Scenario, entry: Entry) -> None:
        self.stage, self.model, self.entry = stage, model, entry
        self.folder = stage.deployment.folder
        first, given = entries.sendings(scenario, entry)[0], scenario.given or ScenarioGiven()
        self.creator = first.actor
        self.thread = Thread(stage.slack, given.location, given.visibility)
        self.conversation_id = self._open_in_slack(first, given) if entry.source == "slack" else self._open(scenario)
        self._chats: dict[Process, str] = {}
        """Each `junior chat` whose result is still to be checked, with its input's Message."""
        replies = [script.reply(scripted) for scripted in scenario.model or []]
        self._holds = [reply for reply in replies if isinstance(reply, Hold)]
        model.script(*replies)

    def act(self, action: ScenarioAction) -> None:
        """Do it, and wait until Junior has nothing left to do or is held. So no scenario races with Junior."""
        match action:
            case SendAction() | WebAction() | LocalAction() | SlackAction():
                self._send(entries.sending(action, self.entry))
            case ResumeAction():
                self._resume(action.resume)
            case "release":
                assert self.is_held(), "Nothing is held, so there is nothing to release"
                self._let_go()
            case "cancel":
                self._cancel()
            case "crash":
                self._restart(Process.kill)
            case "restart":
                self._restart(Process.terminate)
            case _:
                assert_never(action)
        waiting.until(lambda: self.is_held() or self._is_idle(), "Junior to finish its work")
        if not self.is_held():
            self.stage.dismiss_worker()
            self._check_chats()
            waiting.until(lambda: not self.thread.shows_progress(), "the progress mark in Slack to be removed")

    def is_held(self) -> bool:
        return bool(self._held_requests()) or probe.is_held(self.folder, self.conversation_id)

    def _open(self, scenario: Scenario) -> str:
        location, visibility = (scenario.given.location, scenario.given.visibility) if scenario.given else (None, None)
        if self.creator and not location:
            return self.stage.client(self.creator).create(visibility)
        if not scenario.given:
            return f"scenario-{uuid.uuid4().hex}"  # `junior chat` will create it
        return self.stage.deployment.database.transact(
            lambda session: conversations.create(session, location=location, visibility=visibility).conversation_id
        )

    def _open_in_slack(self, first: Sending, given: ScenarioGiven) -> str:
        location = self.thread.location
        assert location.thread_ts
        conversation_id = threads.conversation_id(location.team_id, location.channel_id, location.thread_ts)
        if first.entry != self.entry:
            self.stage.deployment.database.transact(
                lambda session: conversations.create(
                    session, conversation_id=conversation_id, location=location, visibility=given.visibility or "public"
                )
            )
        return conversation_id

    def _send(self, sending: Sending) -> None:
        text = script.raw(sending.text)
        match sending.entry.name:
            case "http":
                self.stage.client(sending.actor).send(self.conversation_id, text)
                self.stage.need_worker()
            case "cli":
                self._chat(text)
            case "slack-webhook" | "slack-socket":
                assert sending.actor
                self.thread.say(sending.actor, text, mention=sending.mention)
                database = self.stage.deployment.database
                waiting.until(lambda: database.transact(slack_inbox.is_empty), "Junior to take the Slack message in")
            case _:
                assert_never(sending.entry.name)

    def _chat(self, text: str) -> None:
        before = len(self._inputs())
        arguments = ["chat", "--json", "--conversation", self.conversation_id, "-p", "-"]
        chat = self.stage.deployment.start(*arguments, stdin=text.encode(errors="surrogatepass"))

        def admitted() -> list[str]:
            exited = chat.returncode is not None
            new = self._inputs()[before:]
            assert new or not exited, f"`junior chat` stored no input\n{chat.log}"
            return new

        [self._chats[chat]] = waiting.until(admitted, "`junior chat` to store its input")

    def _inputs(self) -> list[str]:
        reader = self.stage.client(self.creator)
        if reader.http.get(f"/api/conversations/{self.conversation_id}").status_code == 404:
            return []
        return [message.message_id for message in reader.messages(self.conversation_id) if message.role == "user"]

    def _resume(self, outcome: ScenarioOutcome) -> None:
        turns = self.stage.client(self.creator).turns(self.conversation_id)
        turn = next((turn for turn in turns if turn.waiting_on), None)
        assert turn and turn.waiting_on, "No tool call waits, so there is nothing to resume"  # noqa: PT018
        actor = turn.actor.email.partition("@")[0] if turn.actor and turn.actor.email else None
        status = outcome.status or "completed"
        self.stage.client(actor).resume(self.conversation_id, turn.turn_id, turn.waiting_on[0], outcome.text, status)
        self.stage.need_worker()

    def _cancel(self) -> None:
        requests, tool = self._held_requests(), probe.is_held(self.folder, self.conversation_id)
        if chat := next((chat for chat in self._chats if chat.returncode is None), None):
            chat.send_signal(signal.SIGINT)
            chat.wait()
        else:
            self.stage.client(self.creator).cancel(self.conversation_id)
        waiting.until(lambda: all(hold.abandoned.is_set() for hold in requests), "the model request to be dropped")
        if tool:
            waiting.until(lambda: not probe.is_held(self.folder, self.conversation_id), "the tool to be stopped")

    def _restart(self, stop: Callable[[Process], object]) -> None:
        # Those that only wait go first, or one of them would take the work over.
        for chat in reversed(self._chats):
            stop(chat)
        self._chats.clear()
        self.stage.restart(stop, meanwhile=self._let_go)
        if not self._is_idle():
            self.stage.need_worker()

    def _let_go(self) -> None:
        requests = self._held_requests()
        probe.release(self.folder, self.conversation_id)
        for hold in requests:
            hold.release()

    def _held_requests(self) -> list[Hold]:
        reached = (hold for hold in self._holds if hold.reached.is_set())
        return [hold for hold in reached if not hold.released.done() and not hold.abandoned.is_set()]

    def _is_idle(self) -> bool:
        def look(session: Session) -> bool:
            if not slack_inbox.is_empty(session):
                return False
            # A Slack message that mentions nobody starts no Conversation.
            conversation = conversations.find(session, self.conversation_id)
            return not conversation or conversation.due_at is None

        self.stage.slack.settle()
        return self.stage.deployment.database.transact(look)

    def _check_chats(self) -> None:
        """What `junior chat` printed must be what is stored."""
        reader = self.stage.client(self.creator)
        for chat, message_id in self._chats.items():
            assert chat.wait().stdout, f"`junior chat` printed no result\n{chat.log}"
            turn = reader.wait_for_answer(self.conversation_id, message_id)
            messages = reader.messages(self.conversation_id)
            said = [each.text for each in messages if each.turn_id == turn.turn_id and each.role != "user"]
            stored = ChatResult(
                conversation_id=self.conversation_id, turn_id=turn.turn_id, status=turn.status, text="".join(said[-1:])
            )
            printed = wire.loads(ChatResult, chat.stdout)
            assert printed == stored, f"`junior chat` printed {printed!r}, but the database has {stored!r}"
            assert (chat.returncode == 1) == (turn.status == "failed"), f"The Turn is {turn.status}\n{chat.log}"
        self._chats.clear()
