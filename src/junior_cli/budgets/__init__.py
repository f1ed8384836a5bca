"""The flags of `junior budgets`."""

import typer

app = typer.Typer(help="Show and raise budgets.", no_args_is_help=True, rich_markup_mode=None)
