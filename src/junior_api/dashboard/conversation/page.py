"""A Conversation's page, and the page that erases the Conversation."""

import asyncio

from litestar import Response, get, post

from junior.store.db import Session
from junior_api.actions import conversations
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.conversation import composer
from junior_api.dashboard.conversation.view import View, load_heading, load_view
from junior_api.dashboard.forms import Form
from junior_api.html import pages
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings

PATH = "/conversations/{conversationId:str}"


@get(PATH)
async def show_conversation(request: AnyRequest, conversation_id: ConversationId, page: Page) -> Response[str]:
    return await show(request, conversation_id, Form(), page.cursor)


async def show(request: AnyRequest, conversation_id: str, form: Form, cursor: str | None = None) -> Response[str]:
    state, caller = request.app.state, callers.caller(request)
    view: View = await state.database.read(load_view, state.settings, caller, conversation_id, cursor)
    values = {"view": view, "so_far": view.so_far(state.feed), "is_newest": cursor is None, **composer.values(form)}
    # Long Messages take a while to render, and Turns run on this loop.
    return await asyncio.to_thread(pages.show, request, "conversation/page.html", form.status, **values)


@get(f"{PATH}/erase")
async def confirm_erasure(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    def read(session: Session) -> View:
        conversations.require_eraser(session, caller, conversation_id)
        return load_heading(session, settings, caller, conversation_id)

    return pages.show(request, "conversation/erase.html", view=await database.read(read))


@post(f"{PATH}/erase")
async def erase(
    database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    await conversations.erase(database, settings, caller, conversation_id)
    return forms.see_other(f"/conversations/{conversation_id}")
