"""What an admin does in a scenario, through the API."""

from junior.contract import Budget, BudgetPage, RaiseBudget
from junior.testing.scenarios.environment import Environment


def raise_budgets(env: Environment, limit: float) -> None:
    admin = env.client(None)
    used_up = [each for each in admin.fetch(BudgetPage, "/api/budgets?limit=200").items if each.spent >= each.limit]
    assert used_up, "No budget is used up, so there is nothing to raise"
    for each in used_up:
        asked = RaiseBudget(scope=each.scope, subject=each.subject, unit=each.unit, period=each.period, limit=limit)
        admin.submit(Budget, "/api/budgets/raise", asked)
    env.ensure_worker()
