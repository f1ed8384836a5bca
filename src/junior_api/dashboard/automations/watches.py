"""The pages that list, make and end Watches."""

import contextlib

from litestar import Response, get, post

from junior.contract import ConversationReport, CreateWatch
from junior.contract.base import storable
from junior.errors import Invalid
from junior.store.conversations.conversations import NotFound
from junior.store.db import Session, paging
from junior.store.reports import views
from junior_api import parameters
from junior_api.actions import watches
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.automations import fields
from junior_api.html import pages
from junior_api.parameters import Caller, ConversationId, Database, Page, Places

_ALL = "/automations/watches"
_END = f"{_ALL}/{{conversationId:str}}/{{watchId:str}}/delete"
_CHOICES = paging.Page(limit=200)


@get(_ALL)
async def show_watches(request: AnyRequest, database: Database, caller: Caller, page: Page) -> Response[str]:
    def read(session: Session) -> dict[str, object]:
        found = watches.list_page(session, caller, page)
        homes = {watch.conversation_id for watch in found.items}
        return {"found": found, "homes": {each: views.conversation(session, caller, each) for each in homes}}

    return pages.show(request, "watches.html", kind="watch", **await database.read(read))


@get(f"{_ALL}/new")
async def show_new_watch(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    chosen = storable(request.query_params.get("conversation", ""))
    form = forms.Form({"conversation": [chosen], "days": ["14"], "key": [forms.key()]})
    return await _form_page(request, database, caller, form)


@post(f"{_ALL}/new")
async def submit_new_watch(request: AnyRequest, database: Database, places: Places, caller: Caller) -> Response[str]:
    form = await forms.read(request)
    try:
        if not form["conversation"]:
            raise Invalid("conversation: choose the one that it is to wake")
        values = fields.instructions(form) | fields.event_filter(form) | {"days": fields.days(form)}
        body = form.parse(CreateWatch, values | {"idempotencyKey": form["key"]})
        await watches.create(database, places, caller, form["conversation"], body)
    except forms.REFUSALS as error:
        return await _form_page(request, database, caller, form.refused(error))
    return forms.see_other(_ALL)


@get(_END)
async def confirm_ending_watch(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    watch_id = parameters.path_id(request, "watchId")
    watch = await database.read(watches.get, caller, conversation_id, watch_id)
    return pages.show(request, "watch_deletion.html", watch=watch)


@post(_END)
async def end_confirmed_watch(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    with contextlib.suppress(NotFound):  # an earlier click has ended it
        await watches.end(database, caller, conversation_id, parameters.path_id(request, "watchId"))
    return forms.see_other(_ALL)


async def _form_page(request: AnyRequest, database: Database, caller: Caller, form: forms.Form) -> Response[str]:
    def read(session: Session) -> list[ConversationReport]:
        found = views.conversation_page(session, caller, _CHOICES).items
        if form["conversation"] and all(each.conversation_id != form["conversation"] for each in found):
            with contextlib.suppress(NotFound):
                found = [views.conversation(session, caller, form["conversation"]), *found]
        return [each for each in found if each.transcript == "available" and not each.parent_conversation_id]

    return pages.show(request, "watch_form.html", form.status, form=form, offered=await database.read(read))
