"""The routes by which people manage their own API tokens."""

from litestar import delete, get, post
from litestar.datastructures import CacheControlHeader

from junior.contract import CreateToken, NewToken, TokenPage
from junior.store.people import own_tokens
from junior_api import bodies, parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page


@get("/api/tokens")
async def list_tokens(database: Database, caller: Caller, page: Page) -> TokenPage:
    return await database.read(own_tokens.page, caller, page)


@post("/api/tokens", cache_control=CacheControlHeader(no_store=True))
async def create_token(request: AnyRequest, database: Database, caller: Caller) -> NewToken:
    body = await bodies.read(request, CreateToken, optional=True)
    return await database.write(own_tokens.create, caller, body)


@delete("/api/tokens/{tokenId:str}")
async def revoke_token(request: AnyRequest, database: Database, caller: Caller) -> None:
    token_id = parameters.path_id(request, "tokenId")
    await database.write(own_tokens.revoke, caller, token_id)
