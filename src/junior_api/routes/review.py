"""The routes of the review desk."""

from litestar import Response, get, post

from junior.contract import ActOnReviewItem, ReviewFilter, WebSource
from junior.review import actions, desk
from junior_api import bodies, parameters
from junior_api.auth import rate_limit
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page

_ONE = "/api/review-items/{itemId:str}"


@get("/api/review-items")
async def list_items(request: AnyRequest, database: Database, caller: Caller, page: Page) -> Response[bytes]:
    filters = parameters.query(request, ReviewFilter, besides=vars(page))
    return bodies.reply(await database.read(lambda session: desk.page(session, caller, page, filters)))


@get(_ONE)
async def get_item(request: AnyRequest, database: Database, caller: Caller) -> Response[bytes]:
    item_id = parameters.path_id(request, "itemId")
    return bodies.reply(await database.read(lambda session: desk.get(session, caller, item_id)))


@post(f"{_ONE}/actions", status_code=200, opt=rate_limit.EXEMPT)
async def act(request: AnyRequest, database: Database, caller: Caller) -> Response[bytes]:
    item_id, body = parameters.path_id(request, "itemId"), await bodies.read(request, ActOnReviewItem)
    source = WebSource(kind="web")
    return bodies.reply(await database.write(lambda session: actions.act(session, caller, source, item_id, body)))


ROUTES = [list_items, get_item, act]
