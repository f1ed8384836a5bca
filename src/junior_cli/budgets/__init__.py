"""`junior budgets` and its flags. Each command imports what it needs when it runs."""

from typing import Annotated

import typer

app = typer.Typer(help="Show and raise budgets.", no_args_is_help=True, rich_markup_mode=None)

_WHOSE = "An email address, a channel's #name or id, a task's id, total or terminal."


@app.command("list")
def list_budgets(
    whose: Annotated[str | None, typer.Argument(metavar="[WHOSE]", help=f"{_WHOSE} Left out, everyone's.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in the API's shape.")] = False,
) -> None:
    """List budgets with what has been spent against each, the most used first."""
    from junior_cli.budgets import subcommands

    subcommands.show(whose, limit, as_json=as_json)


@app.command("raise")
def raise_budget(
    whose: Annotated[str, typer.Argument(metavar="WHOSE", help=_WHOSE)],
    budget: Annotated[str, typer.Argument(metavar="BUDGET", help="As in the policy, such as dollars-per-day.")],
    limit: Annotated[str, typer.Argument(metavar="LIMIT", help="The new limit, and not what to add.")],
) -> None:
    """Raise a budget until it resets, and let the Turns that it holds go on."""
    from junior_cli.budgets import subcommands

    subcommands.raise_to(whose, budget, limit)
