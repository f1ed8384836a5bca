"""The pages that start a Conversation, send a Message, and stop a Turn."""

from litestar import Response, get, post

from junior.contract import CreateConversation
from junior.store.conversations import conversations
from junior.store.db import ids
from junior.store.db.session import Session
from junior_api.actions import conversations as web_input
from junior_api.auth import rate_limit
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.conversation import composer as chat_form
from junior_api.dashboard.conversation import page
from junior_api.dashboard.forms import Form
from junior_api.html import pages
from junior_api.parameters import Caller, ConversationId, Database, Settings


@get("/conversations/+new")  # `new` could be an id, but no id holds a `+`
async def show_new(request: AnyRequest) -> Response[str]:
    return _new(request, Form())


@post("/conversations/+new", request_max_body_size=chat_form.MAX_BYTES)
async def start(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> Response[str]:
    form = await chat_form.read(request)

    def write(session: Session) -> str:
        message = chat_form.message(form)
        conversation_id = conversations.create(
            session,
            ids.keyed("c", message.idempotency_key, caller.person_id),  # so a repeated form finds the same one
            creator_id=caller.person_id,
            visibility=form.parse(CreateConversation, {"visibility": form["visibility"]}).visibility,
        ).conversation_id
        web_input.send_with_files(
            session, caller, conversation_id, message, chat_form.files(form), settings.junior_mailbox_limit
        )
        return conversation_id

    try:
        return forms.see_other(f"/conversations/{await database.write(write)}#end")
    except forms.REFUSALS as error:
        return _new(request, form.refused(error))


@post(page.PATH, request_max_body_size=chat_form.MAX_BYTES)
async def send(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    form = await chat_form.read(request)
    try:
        message, files = chat_form.message(form), chat_form.files(form)
        await database.write(
            lambda session: web_input.send_with_files(
                session, caller, conversation_id, message, files, settings.junior_mailbox_limit
            )
        )
    except forms.REFUSALS as error:
        return await page.show(request, conversation_id, form.refused(error))
    return forms.see_other(f"/conversations/{conversation_id}#end")


@post(f"{page.PATH}/cancel", opt=rate_limit.EXEMPT)
async def cancel(database: Database, caller: Caller, conversation_id: ConversationId) -> Response[str]:
    await database.write(lambda session: web_input.cancel(session, caller, conversation_id))
    return forms.see_other(f"/conversations/{conversation_id}#end")


def _new(request: AnyRequest, form: Form) -> Response[str]:
    return pages.show(request, "conversation/new.html", form.status, **chat_form.values(form))


ROUTES = [show_new, start, send, cancel]
