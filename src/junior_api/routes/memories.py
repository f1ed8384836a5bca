"""The routes by which people see and delete memories."""

from litestar import delete, get

from junior.contract import MemoryFilter, MemoryPage
from junior.tools.memory import memory
from junior_api import parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page


@get("/api/memories")
async def list_memories(request: AnyRequest, database: Database, caller: Caller, page: Page) -> MemoryPage:
    filters = parameters.query(request, MemoryFilter, besides=vars(page))
    return await database.read(memory.page, caller, page, filters)


@delete("/api/memories/{memoryId:str}")
async def delete_memory(request: AnyRequest, database: Database, caller: Caller) -> None:
    memory_id = parameters.path_id(request, "memoryId")
    await database.write(memory.forget, caller, memory_id)
