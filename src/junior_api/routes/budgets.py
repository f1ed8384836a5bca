"""The routes that list budgets and raise one."""

from litestar import get, post

from junior.contract import Budget, BudgetPage, RaiseBudget
from junior.store.budgets import raises, report
from junior_api import bodies
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page, Settings


@get("/api/budgets")
async def list_budgets(database: Database, settings: Settings, caller: Caller, page: Page) -> BudgetPage:
    return await database.read(report.page, caller, page, settings.junior_timezone)


@post("/api/budgets/raise", status_code=200)
async def raise_budget(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> Budget:
    body = await bodies.read(request, RaiseBudget)
    budget, _ = await raises.apply(database, caller, body, settings.junior_timezone)
    return budget
