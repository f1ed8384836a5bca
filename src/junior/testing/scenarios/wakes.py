"""A scenario's Watches, tasks, dispatches and Events, each through its own entry point."""

import hmac
import itertools
import json
import uuid
from datetime import UTC, datetime, timedelta

from junior.contract import (
    CreateDispatch,
    CreateEventTask,
    CreateScheduledTask,
    CreateWatch,
    Destination,
    DispatchAccepted,
    EventAccepted,
    EventTask,
    OnceSchedule,
    ScenarioDispatch,
    ScenarioEvent,
    ScenarioOrder,
    ScheduledTask,
    SendEvent,
    TaskRunPage,
    Watch,
)
from junior.testing import waiting
from junior.testing.client import Client
from junior.testing.github import app
from junior.testing.scenarios import entries, script
from junior.testing.scenarios.entries import Entry
from junior.testing.scenarios.environment import Environment
from junior.testing.scenarios.thread import Thread

SECRETS = {
    "JUNIOR_SECRET": "the-secret-of-every-scenario-process",
    "GITHUB_WEBHOOK_SECRET": app.WEBHOOK_SECRET,
    "SENTRY_WEBHOOK_SECRET": "fake-sentry-3b9d02",
    "CRON_SECRET": "fake-cron-5e8a41",
}


class Wakes:
    """Makes a scenario's wakes. Its resource is a new project, so no earlier scenario's Watch or task hears it."""

    def __init__(self, env: Environment, thread: Thread, destination: Destination | None, provider: Entry) -> None:
        self._env, self._thread = env, thread
        self._destination = destination
        self._project = f"shop-{uuid.uuid4().hex[:12]}"
        self._resource = f"{'sentry' if provider == entries.SENTRY_WEBHOOK else 'github'}:acme/{self._project}"
        self._provider = provider
        self._numbers = itertools.count(1)
        self._event_task: tuple[ScenarioOrder, str] | None = None

    def watch(self, conversation_id: str, order: ScenarioOrder) -> None:
        asked = CreateWatch(resource=self._resource, instructions=order.instructions)
        self._creator(order).submit(Watch, f"/api/conversations/{conversation_id}/watches", asked)

    def scheduled_task(self, order: ScenarioOrder) -> str:
        """Wait for the scheduler to run it, and give the run's Conversation."""
        assert self._destination
        creator, seconds = self._creator(order), 0.1
        while True:
            soon = OnceSchedule(at=datetime.now(UTC) + timedelta(seconds=seconds))
            asked = CreateScheduledTask(instructions=order.instructions, schedule=soon, destination=self._destination)
            try:
                task = creator.submit(ScheduledTask, "/api/scheduled-tasks", asked)
            except AssertionError as refusal:
                if "in the past" not in str(refusal) or seconds > waiting.PATIENCE:
                    raise
                seconds *= 4  # the time passed while the request was on its way
            else:
                return self._first_run(order, f"/api/scheduled-tasks/{task.task_id}")

    def event_task(self, order: ScenarioOrder) -> None:
        assert self._destination
        asked = CreateEventTask(instructions=order.instructions, resource=self._resource, destination=self._destination)
        task = self._creator(order).submit(EventTask, "/api/event-tasks", asked)
        self._event_task = order, f"/api/event-tasks/{task.task_id}"

    def dispatch(self, dispatch: ScenarioDispatch) -> str:
        asked = CreateDispatch(
            plugin="builds", idempotency_key=self._project, input=dispatch.input, destination=self._destination
        )
        return self._env.client(None).submit(DispatchAccepted, "/api/dispatches", asked).conversation_id

    def event(self, event: ScenarioEvent) -> str | None:
        """Tell of a new issue. For an Event task's first, give the Conversation of its run."""
        number, title = next(self._numbers), script.raw(event.text)
        match self._provider:
            case entries.GITHUB_WEBHOOK:
                self._from_github(number, title)
            case entries.SENTRY_WEBHOOK:
                self._from_sentry(number, title)
            case _:
                self._from_program(number, title)
        task, self._event_task = self._event_task, None
        return self._first_run(*task) if task else None

    def _from_program(self, number: int, title: str) -> None:
        resource = f"{self._resource}#{number}"
        asked = SendEvent(
            resource=resource, type="issue.created", idempotency_key=resource, summary="An issue was made.", text=title
        )
        self._env.client(None).submit(EventAccepted, "/api/events", asked)

    def _from_github(self, number: int, title: str) -> None:
        repository, issue = {"full_name": f"acme/{self._project}"}, {"number": number, "title": title}
        body = json.dumps({"action": "opened", "repository": repository, "issue": issue})
        signature = _signature(body, "GITHUB_WEBHOOK_SECRET")
        self._deliver("github", body, {"X-GitHub-Event": "issues", "X-Hub-Signature-256": f"sha256={signature}"})

    def _from_sentry(self, number: int, title: str) -> None:
        url = f"https://acme.sentry.io/issues/{number}/"
        issue = {"id": str(number), "title": title, "project": {"slug": self._project}, "web_url": url}
        body = json.dumps({"action": "created", "data": {"issue": issue}})
        signature = _signature(body, "SENTRY_WEBHOOK_SECRET")
        self._deliver("sentry", body, {"Sentry-Hook-Resource": "issue", "Sentry-Hook-Signature": signature})

    def _deliver(self, provider: str, body: str, headers: dict[str, str]) -> None:
        http = self._env.client(None).http
        headers |= {"Content-Type": "application/json"}
        request = http.build_request("POST", f"/api/webhooks/{provider}", content=body, headers=headers)
        del request.headers["Authorization"]  # the signature alone must let it in
        response = http.send(request)
        assert "eventId" in response.text, f"The {provider} webhook answered {response.status_code} {response.text}"

    def _creator(self, order: ScenarioOrder) -> Client:
        self._thread.member(actor := order.actor or "pat")
        return self._env.client(actor)

    def _first_run(self, order: ScenarioOrder, task_path: str) -> str:
        creator = self._creator(order)
        runs = waiting.until(lambda: creator.fetch(TaskRunPage, f"{task_path}/runs").items, "the task to run")
        return min(runs, key=lambda run: run.created_at).conversation_id


def _signature(body: str, setting: str) -> str:
    return hmac.new(SECRETS[setting].encode(), body.encode(), "sha256").hexdigest()
