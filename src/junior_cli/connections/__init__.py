"""`junior connections` and its flags: the plugin connections of the terminal's own user."""

from typing import Annotated

import typer

app = typer.Typer(help="List, make and remove the terminal's connections.", no_args_is_help=True, rich_markup_mode=None)

_Name = Annotated[str, typer.Argument(metavar="PLUGIN", help="From `junior connections list`.")]


@app.command("list")
def list_() -> None:
    """Show what can be connected, and what is."""
    from junior_cli.connections import subcommands

    subcommands.run(subcommands.show)


@app.command()
def link(name: _Name) -> None:
    """Print a sign-in link, and wait until it has been used."""
    from junior_cli.connections import subcommands

    subcommands.run(lambda connections: subcommands.link(connections, name))


@app.command()
def confirm(code: Annotated[str, typer.Argument(metavar="CODE", help="From the page in your browser.")]) -> None:
    """Finish a sign-in whose browser shows a confirmation code."""
    from junior_cli.connections import subcommands

    subcommands.run(lambda connections: subcommands.confirm(connections, code))


@app.command()
def unlink(name: _Name) -> None:
    """Remove a connection, and revoke it at its provider if that can be done."""
    from junior_cli.connections import subcommands

    subcommands.run(lambda connections: subcommands.unlink(connections, name))
