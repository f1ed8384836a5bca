"""The routes by which admins list people, and change what they may do."""

from litestar import get, patch

from junior.contract import ChangePerson, PersonChanged, PersonFilter, PersonPage
from junior.contract.base import storable
from junior_api import bodies, parameters
from junior_api.actions import people
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Connections, Database, Page


@get("/api/people")
async def list_people(request: AnyRequest, database: Database, caller: Caller, page: Page) -> PersonPage:
    return await database.read(people.page, caller, page, parameters.query(request, PersonFilter, besides=vars(page)))


@patch("/api/people/{person:str}")
async def change_person(
    request: AnyRequest, database: Database, connections: Connections, caller: Caller
) -> PersonChanged:
    body = await bodies.read(request, ChangePerson)
    changed = await database.write(people.change, caller, storable(request.path_params["person"]), body)
    return await people.revoke_connections(connections, changed)
