"""Creates, changes and ends Watches, for the API and the dashboard alike."""

from junior import locations
from junior.automations.watches import watches
from junior.contract import ChangeWatch, CreateWatch, Watch, WatchPage
from junior.store import access
from junior.store.access import Caller
from junior.store.automations import watches as stored
from junior.store.db import Database, Page, Session
from junior.worker.places import Places


async def create(database: Database, places: Places, caller: Caller, conversation_id: str, body: CreateWatch) -> Watch:
    await _require_rights(database, places, caller, conversation_id, "createWatch")
    return await database.write(
        lambda session: watches.views(session, [watches.create(session, conversation_id, caller.person_id, body)])[0]
    )


def list_page(session: Session, caller: Caller, page: Page) -> WatchPage:
    records, cursor = stored.readable_page(session, caller, page)
    return WatchPage(items=watches.views(session, records), next_cursor=cursor)


def list_in_conversation(session: Session, caller: Caller, conversation_id: str, page: Page) -> WatchPage:
    access.require_open(session, caller, conversation_id)
    records, cursor = stored.page(session, conversation_id, page)
    return WatchPage(items=watches.views(session, records), next_cursor=cursor)


def get(session: Session, caller: Caller, conversation_id: str, watch_id: str) -> Watch:
    access.require_open(session, caller, conversation_id)
    return watches.views(session, [watches.get(session, conversation_id, watch_id)])[0]


async def change(
    database: Database, places: Places, caller: Caller, conversation_id: str, watch_id: str, body: ChangeWatch
) -> Watch:
    await _require_rights(database, places, caller, conversation_id, "changeWatch")

    def write(session: Session) -> Watch:
        watch = watches.get(session, conversation_id, watch_id)
        return watches.views(session, [watches.change(session, watch, caller.person_id, body)])[0]

    return await database.write(write)


async def end(database: Database, caller: Caller, conversation_id: str, watch_id: str) -> None:
    def write(session: Session) -> None:
        access.require_open(session, caller, conversation_id)
        watches.delete(session, conversation_id, watch_id, caller.person_id)

    await database.write(write)


async def _require_rights(database: Database, places: Places, caller: Caller, conversation_id: str, tool: str) -> None:
    conversation = await database.read(access.require_open, caller, conversation_id)
    await database.read(access.require, caller, access.DoByHand(tool, conversation.channel_id))
    if conversation.location:
        await places.resolve(caller, locations.as_destination(conversation.location))
