"""Does what a scenario says, one action at a time."""

from collections.abc import Callable
from datetime import UTC, datetime

from junior import contract, locations
from junior.store.conversations import conversations
from junior.store.db import Session, rows
from junior.store.github import inbox as github_inbox
from junior.store.github import issues
from junior.store.slack import inbox
from junior.store.tables import AlertRow, ConversationRow
from junior.testing import waiting
from junior.testing.model import FakeModel
from junior.testing.oauth import FakeOauth
from junior.testing.processes import Process
from junior.testing.scenarios import (
    actors,
    ageing,
    attachments,
    browser,
    controls,
    conversation_setup,
    dashboard,
    entries,
    script,
)
from junior.testing.scenarios.cells import Cell
from junior.testing.scenarios.chats import Chats
from junior.testing.scenarios.entries import Input
from junior.testing.scenarios.environment import Environment
from junior.testing.scenarios.holds import Holds
from junior.testing.scenarios.issue import Issue
from junior.testing.scenarios.mcp_clients import McpClients
from junior.testing.scenarios.reviews import Reviews
from junior.testing.scenarios.thread import Thread
from junior.testing.scenarios.wakes import Wakes


class Execution:
    """One scenario in progress, in a new Conversation."""

    def __init__(self, env: Environment, model: FakeModel, oauth: FakeOauth, cell: Cell) -> None:
        scenario, self.given = cell.scenario, cell.scenario.given or contract.ScenarioGiven()
        self.env, self.model, self.entry = env, model, cell.entry
        self._oauth, self._database = oauth, env.deployment.database
        self._table_path = cell.path
        self.expected = scenario.then
        self.folder = env.deployment.folder
        self.started_at = datetime.now(UTC)
        self.is_about_child = cell.variant == "child"
        self.thread = Thread(env.slack, self.given, cell.place or next(iter(self.given.places or []), None))
        self.issue = Issue(env, self.given, cell.github_place) if cell.github_place else None
        destination = self.issue.destination if self.issue else locations.as_destination(self.thread.location)
        self._wakes = Wakes(env, self.thread, destination if entries.is_placed(scenario) else None, cell.entry)
        self.reader = conversation_setup.reader(cell)
        for actor in conversation_setup.participants(cell):
            self.thread.member(actor)
            if self.issue:
                self.issue.collaborator(actor)
        groups = self.given.user_groups or {}
        env.set_user_groups({key.upper(): list(map(self.thread.member, members)) for key, members in groups.items()})
        self._reviews = Reviews(env, self.thread, self.reader, cell.entry)
        self._chats = Chats(env, self.reader)
        self._mcp = McpClients(env)
        if self.given.past:
            self._database.transact(conversation_setup.add_past, self.given)
        on_github = self.issue.location if self.issue else None
        self.conversation_id = conversation_setup.prepare(env, cell, self.thread.location, on_github)
        replies = [script.reply(scripted) for scripted in scenario.model or []]
        to_child = [script.reply(scripted) for scripted in scenario.child_model or []]
        self.holds = Holds(self.folder, [*replies, *to_child])
        model.script(*to_child, when=script.CHILD_MARKER)  # first, since any request may take the others
        model.script(*replies)
        if self.is_about_child:
            model.otherwise = script.as_parent
        if scenario.guardian is not None:
            model.guardian_reply = script.reply(scenario.guardian)

    def act(self, action: contract.ScenarioAction) -> None:
        """Perform an action, then wait until Junior is idle or held, so that no scenario races with Junior."""
        match action:
            case contract.SendAction() | contract.WebAction() | contract.LocalAction() | contract.SlackAction():
                self._send(entries.to_input(action, self.entry))
            case contract.GithubAction() | contract.McpAction():
                self._send(entries.to_input(action, self.entry))
            case contract.WatchAction():
                self._wakes.watch(self.conversation_id, action.watch)
            case contract.EventAction():
                self.conversation_id = self._wakes.event(action.event) or self.conversation_id
            case contract.ScheduledTaskAction():
                self.conversation_id = self._wakes.scheduled_task(action.scheduled_task)
            case contract.EventTaskAction():
                self._wakes.event_task(action.event_task)
            case contract.DispatchAction():
                self.conversation_id = self._wakes.dispatch(action.dispatch)
            case contract.ResumeAction():
                self._resume(action.resume)
            case contract.SignInAction():
                announced = self.env.client(self.reader).messages(self.conversation_id)
                browser.connect(self.env, self._oauth, announced, action.sign_in, on_github=bool(self.issue))
            case contract.DeskAction():
                self._reviews.act(action.review, self.review_items())
            case contract.DaysAction():
                ageing.pass_days(self.env, [self.conversation_id, *self.children()], action.days)
            case contract.TopicAction():
                self.thread.set_topic(action.topic)
            case contract.DisableAction():
                self.env.disable(action.disable)
            case contract.RaiseBudgetAction():
                controls.raise_budgets(self.env, action.raise_budget)
            case "erase":
                with self.holds.dropped():
                    self._erase()
            case "turn-private":
                self.thread.turn_private()
            case "archive" | "unarchive":
                self.thread.channel.archived = action == "archive"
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
        waiting.until(self._is_settled, "Junior to finish its work")
        self._find_thread()
        self.thread.remember_buttons()
        if not self.holds.count():
            self.env.stop_worker()
            self._chats.check(self.conversation_id)
            self._mcp.check(self.conversation_id)
            waiting.until(lambda: not self.thread.shows_progress(), "the progress mark in Slack to be removed")

    def children(self) -> list[str]:
        found = self._database.transact(conversations.children, self.conversation_id)
        return [child.conversation_id for child in found]

    def review_items(self) -> list[contract.ReviewItem]:
        reader = self.env.client(self.reader)
        messages = [message for each in [self.conversation_id, *self.children()] for message in reader.messages(each)]
        ids = dict.fromkeys(message.review_item_id for message in messages)
        return [reader.review_item(item_id) for item_id in ids if item_id]

    def _find_thread(self) -> None:
        """Take the id of a thread's or an issue's Conversation, which exists once the first mention is admitted."""
        found = self._database.transact(conversations.of_thread, self.conversation_id)
        if self.issue and self.issue.has_comments:
            found = self._database.transact(issues.conversation_of, self.issue.location)
        if found:
            self.conversation_id = found.conversation_id

    def _send(self, message: Input) -> None:
        text, files = script.raw(message.text), attachments.contents(message.files, self._table_path)
        if message.entry.source in ("web", "mcp") and actors.name(message.actor or "") in self.env.disabled:
            self._send_in_vain(message)
        elif message.entry == entries.HTTP:
            attachments.send(self.env.client(message.actor), self.conversation_id, text, files)
            self.env.ensure_worker()
        elif message.entry == entries.DASHBOARD:
            writer = self.env.client(message.actor)
            self.conversation_id = dashboard.send(writer, self.conversation_id, text, files, self.given.visibility)
        elif message.entry == entries.MCP:
            known_id = None if self.conversation_id == dashboard.NEW else self.conversation_id
            self.conversation_id = self._mcp.send(message.actor, known_id, text, self.given.visibility)
        elif message.entry == entries.GITHUB_COMMENT:
            assert self.issue
            assert message.actor
            self.issue.say(message.actor, text, mention=message.mention)
        elif message.entry == entries.CLI:
            self._chats.send(self.conversation_id, text, files)
        else:
            assert message.actor
            self.thread.say(message.actor, text, files, mention=message.mention)

    def _send_in_vain(self, message: Input) -> None:
        http, path = self.env.client(message.actor).http, f"/conversations/{self.conversation_id}"
        if message.entry == entries.HTTP:
            response = http.post(f"/api{path}/messages", json={"text": message.text})
        elif message.entry == entries.MCP:
            response = self.env.client(message.actor).try_tool("sendMessage", {"text": message.text})
        else:
            response = http.post(path, files={"text": (None, message.text)})
        assert response.status_code == 401, f"A disabled person's input was answered with {response.status_code}"

    def _resume(self, outcome: contract.ScenarioOutcome) -> None:
        reader = self.env.client(self.reader)
        tree = [self.conversation_id, *self.children()]
        paused = [(each, turn) for each in tree for turn in reader.turns(each) if turn.waiting_on]
        assert paused, "No tool call waits, so there is nothing to resume"
        conversation_id, turn = paused[0]
        assert turn.waiting_on
        actor = actors.name(turn.actor.email) if turn.actor and turn.actor.email else None
        status = outcome.status or "completed"
        self.env.client(actor).resume(conversation_id, turn.turn_id, turn.waiting_on[0], outcome.text, status)
        self.env.ensure_worker()

    def _retry_deliveries(self) -> None:
        reader = self.env.client(self.reader)
        failed = [message for message in reader.messages(self.conversation_id) if message.delivery_error]
        assert failed, "No Delivery has failed, so there is nothing to retry"
        for message in failed:
            path = f"/api/conversations/{self.conversation_id}/messages/{message.message_id}/retry"
            response = reader.http.post(path)
            assert response.is_success, f"The retry is refused: {response.text}"
        self.env.ensure_worker()

    def _cancel(self) -> None:
        if self._chats.interrupt():
            return
        if self.entry == entries.DASHBOARD:
            dashboard.cancel(self.env.client(self.reader), self.conversation_id)
        elif self.entry == entries.MCP:
            self._mcp.stop(self.reader, self.conversation_id)
        else:
            self.env.client(self.reader).cancel(self.conversation_id)

    def _erase(self) -> None:
        response = self.env.client(None).http.delete(f"/api/conversations/{self.conversation_id}")
        assert response.is_success, f"The Conversation is not erased: {response.text}"
        self._chats.end(Process.wait)  # nothing is stored that their results could be held to
        self._mcp.unchecked.clear()

    def _restart(self, stop: Callable[[Process], object], meanwhile: Callable[[], object]) -> None:
        self._chats.end(stop)
        self.env.restart(stop, meanwhile)
        if not self._is_settled():
            self.env.ensure_worker()

    def _after_crash(self) -> None:
        """Move the end of the dead process's leases to now, in place of waiting for it."""

        def move(session: Session) -> None:
            rows.update_where(session, {ConversationRow.due_at: session.now}, ConversationRow.lease_token.is_not(None))

        self.holds.release()
        self._database.transact(move)

    def _is_settled(self) -> bool:
        """Whether every alert has been sent, and every Conversation that has work is held."""
        self.env.check_alive()
        self.env.slack.settle()
        self.env.github.settle()
        held = self.holds.count()

        def look(session: Session) -> bool:
            if self.issue and not github_inbox.is_empty(session):
                return False
            is_slack_busy = not inbox.is_empty(session) or rows.exists(session, AlertRow.due_at.is_not(None))
            return not is_slack_busy and rows.count(session, ConversationRow.due_at.is_not(None)) <= held

        return self._database.transact(look)
