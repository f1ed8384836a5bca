"""The pages that list tasks, and a task's own page with its buttons."""

import contextlib

from litestar import Response, get, post

from junior.automations.tasks import runs, schedules, tasks
from junior.contract import ChangeEventTask, ChangeScheduledTask, RunScheduledTask, ScheduledTask
from junior.errors import Invalid
from junior.store import access
from junior.store.automations import tasks as stored
from junior.store.conversations.conversations import NotFound
from junior.store.db import Session, paging
from junior_api import parameters
from junior_api.actions import tasks as task_actions
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.html import pages
from junior_api.parameters import Caller, Database, Page, Places, Settings

LISTS: dict[stored.Kind, str] = {"scheduled": "/automations", "event": "/automations/event-tasks"}
TASK = "/automations/tasks/{taskId:str}"

_NEXT_RUNS = 3


@get(list(LISTS.values()))
async def show_tasks(
    request: AnyRequest, database: Database, places: Places, caller: Caller, page: Page
) -> Response[str]:
    kind: stored.Kind = "event" if request.scope["path_template"] == LISTS["event"] else "scheduled"
    found = await database.read(task_actions.list_page, caller, kind, page)
    return pages.show(request, "automations.html", kind=kind, found=found, has_provider=places.has_provider)


@get(TASK)
async def show_task(request: AnyRequest, database: Database, caller: Caller, page: Page) -> Response[str]:
    return await _task_page(request, database, caller, page, forms.Form())


@post(TASK)
async def act_on_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[str]:
    task_id, form = parameters.path_id(request, "taskId"), await forms.read(request)
    task = await database.read(tasks.get_to_stop, caller, task_id)
    try:
        match form["action"]:
            case "run":
                body = form.parse(RunScheduledTask, {"idempotencyKey": form["key"]})
                await task_actions.run(database, places, caller, task_id, body)
            case "pause" | "resume" as action:
                change = (ChangeScheduledTask if task.schedule else ChangeEventTask)(paused=action == "pause")
                await task_actions.change(database, settings, places, caller, task_id, change)
            case _:
                raise Invalid("action: expected run, pause or resume")
    except forms.REFUSALS as error:
        return await _task_page(request, database, caller, paging.Page(), form.refused(error))
    if await database.read(access.may, caller, access.SeeTask(task)):
        return forms.see_other(f"/automations/tasks/{task_id}")
    return forms.see_other(f"/automations/tasks/{task_id}/delete")  # an admin outside its channel sees only this


@get(f"{TASK}/delete")
async def confirm_deleting_task(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    task_id = parameters.path_id(request, "taskId")
    task = await database.read(lambda session: tasks.view(session, caller, tasks.get_to_stop(session, caller, task_id)))
    kind = "scheduled" if isinstance(task, ScheduledTask) else "event"
    return pages.show(request, "task_deletion.html", task=task, kind=kind)


@post(f"{TASK}/delete")
async def delete_confirmed_task(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    form = await forms.read(request)
    with contextlib.suppress(NotFound):  # an earlier click has deleted it
        await task_actions.remove(database, caller, parameters.path_id(request, "taskId"))
    return forms.see_other(LISTS["event" if form["kind"] == "event" else "scheduled"])


async def _task_page(
    request: AnyRequest, database: Database, caller: Caller, page: Page, form: forms.Form
) -> Response[str]:
    def read(session: Session) -> dict[str, object]:
        task = tasks.get(session, caller, parameters.path_id(request, "taskId"))
        coming = [task.next_run_at] if task.next_run_at else []
        while coming and task.schedule and len(coming) < _NEXT_RUNS:
            if (later := schedules.next_run(task.schedule, coming[-1])) is None:
                break
            coming.append(later)
        return {
            "task": tasks.view(session, caller, task),
            "kind": "scheduled" if task.schedule else "event",
            "may_change": access.may(session, caller, access.ChangeTask(task)),
            "coming": coming,
            "runs": runs.page(session, task, page),
        }

    return pages.show(request, "task.html", form.status, form=form, key=forms.key(), **await database.read(read))
