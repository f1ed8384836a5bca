"""The routes of the review desk."""

from litestar import get, post

from junior.contract import ActOnReviewItem, ReviewFilter, ReviewItem, ReviewItemPage, WebSource
from junior.review import actions, desk
from junior_api import bodies, parameters
from junior_api.auth import rate_limit
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page

_ONE = "/api/review-items/{itemId:str}"


@get("/api/review-items")
async def list_items(request: AnyRequest, database: Database, caller: Caller, page: Page) -> ReviewItemPage:
    filters = parameters.query(request, ReviewFilter, besides=vars(page))
    return await database.read(desk.page, caller, page, filters)


@get(_ONE)
async def get_item(request: AnyRequest, database: Database, caller: Caller) -> ReviewItem:
    item_id = parameters.path_id(request, "itemId")
    return await database.read(desk.get, caller, item_id)


@post(f"{_ONE}/actions", status_code=200, opt=rate_limit.EXEMPT)
async def act(request: AnyRequest, database: Database, caller: Caller) -> ReviewItem:
    item_id, body = parameters.path_id(request, "itemId"), await bodies.read(request, ActOnReviewItem)
    source = WebSource(kind="web")
    return await database.write(actions.act, caller, source, item_id, body)
