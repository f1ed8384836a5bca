"""The form that creates or edits a task."""

from collections.abc import Mapping

from litestar import Response, get, post

from junior.automations.destinations import Place
from junior.contract import (
    ChangeEventTask,
    ChangeScheduledTask,
    CreateEventTask,
    CreateScheduledTask,
    DestinationQuery,
    EventTask,
    ScheduledTask,
)
from junior.errors import Invalid
from junior.store.access import Forbidden
from junior.store.automations import tasks as stored
from junior.store.people import people
from junior.text import timezones
from junior_api import parameters, problems
from junior_api.actions import tasks
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.automations import fields
from junior_api.html import pages
from junior_api.parameters import Caller, Database, Places, Settings

_NEW = ["/automations/scheduled-tasks/new", "/automations/event-tasks/new"]
_EDIT = "/automations/tasks/{taskId:str}/edit"
_DEFAULTS = {"repeat": "weekdays", "time": "09:00", "weekday": "1"}


@get(_NEW)
async def show_new_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[str]:
    timezone = await _timezone(database, settings, caller)
    return _page(request, places, _prefilled_form({"timezone": timezone, "key": forms.key()}))


@post(_NEW)
async def submit_new_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[str]:
    form, kind = await forms.read(request), _kind(request)
    try:
        values = _request_fields(form, kind) | {"idempotencyKey": form["key"]}
        place = await _resolve(places, caller, form)
        values["destination"] = place.destination.model_dump(exclude_none=True)
        body = form.parse(CreateScheduledTask, values) if kind == "scheduled" else form.parse(CreateEventTask, values)
        task = await tasks.create(database, settings, caller, body, place)
    except forms.REFUSALS as error:
        return _page(request, places, form.refused(error))
    return forms.see_other(f"/automations/tasks/{task.task_id}")


@get(_EDIT)
async def show_task_editor(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[str]:
    task_id = parameters.path_id(request, "taskId")
    task = await database.read(tasks.get_to_change, caller, task_id)
    form = _prefilled_form(fields.from_task(task, await _timezone(database, settings, caller)))
    return _page(request, places, form, task)


@post(_EDIT)
async def submit_task_editor(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[str]:
    task_id, form = parameters.path_id(request, "taskId"), await forms.read(request)
    task = await database.read(tasks.get_to_change, caller, task_id)
    body: ChangeScheduledTask | ChangeEventTask
    try:
        if isinstance(task, EventTask):
            body = form.parse(ChangeEventTask, _request_fields(form, "event"))
        else:
            body = form.parse(ChangeScheduledTask, _request_fields(form, "scheduled"))
            before = _prefilled_form(fields.from_task(task, await _timezone(database, settings, caller)))
            if fields.schedule(form) == fields.schedule(before):  # its time may have passed, which is no fault then
                body = ChangeScheduledTask(instructions=body.instructions)
        moved_to = await _resolve(places, caller, form) if form["channel"].strip() != fields.channel(task) else None
        await tasks.change(database, settings, places, caller, task_id, body, moved_to)
    except forms.REFUSALS as error:
        return _page(request, places, form.refused(error), task)
    return forms.see_other(f"/automations/tasks/{task_id}")


def _request_fields(form: forms.Form, kind: stored.Kind) -> dict[str, object]:
    values = fields.instructions(form)
    return values | ({"schedule": fields.schedule(form)} if kind == "scheduled" else fields.event_filter(form))


async def _resolve(places: Places, caller: Caller, form: forms.Form) -> Place:
    """Find the channel that the form names. Any fault is reported beside that field."""
    body = form.parse(DestinationQuery, {"channel": form["channel"]})
    try:
        return await places.resolve(caller, body.channel)
    except (Invalid, Forbidden) as error:
        cause = str(error).removeprefix("destination: ")
        raise problems.Refusal(problems.from_error(error).code, f"channel: {cause}") from None


async def _timezone(database: Database, settings: Settings, caller: Caller) -> str:
    actor = await database.read(people.actor, caller.person_id)
    return actor.timezone if actor and actor.timezone in timezones.names() else settings.junior_timezone


def _prefilled_form(values: Mapping[str, str]) -> forms.Form:
    return forms.Form({name: [value] for name, value in {**_DEFAULTS, **values}.items()})


def _kind(request: AnyRequest) -> stored.Kind:
    return "scheduled" if request.scope["path_template"] == _NEW[0] else "event"


def _page(request: AnyRequest, places: Places, form: forms.Form, task: tasks.Task | None = None) -> Response[str]:
    kind = _kind(request) if task is None else "scheduled" if isinstance(task, ScheduledTask) else "event"
    known = {"has_provider": places.has_provider, "timezones": timezones.names()}
    return pages.show(request, "task_form.html", form.status, form=form, task=task, kind=kind, **known)
