"""`junior people` and its flags. Each command imports what it needs when it runs."""

from typing import Annotated

import typer

app = typer.Typer(help="List people, make admins, and shut people out.", no_args_is_help=True, rich_markup_mode=None)

_Person = Annotated[str, typer.Argument(metavar="EMAIL", help="Their address, or an id from `junior people list`.")]
_New = Annotated[bool, typer.Option("--new", help="Accept an address that Junior has not met.")]


@app.command("list")
def list_(
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="All in the name, or in the address.")] = None,
    only: Annotated[str | None, typer.Option(metavar="KIND", help="admins or disabled.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in the API's shapes.")] = False,
) -> None:
    """List everyone whom Junior knows, by address."""
    from junior_cli.people import subcommands

    subcommands.show({"q": search, "only": only}, as_json=as_json)


@app.command()
def disable(person: _Person, new: _New = False) -> None:
    """Shut a person out, and end all that is theirs."""
    from junior_cli.people import subcommands

    subcommands.change(person, disabled=True, create=new)


@app.command()
def enable(person: _Person) -> None:
    """Let a person in again. What was ended stays so."""
    from junior_cli.people import subcommands

    subcommands.change(person, disabled=False)


@app.command()
def link(
    person: _Person,
    login: Annotated[str, typer.Argument(metavar="LOGIN", help="Their name on GitHub.")],
    new: _New = False,
) -> None:
    """Link a GitHub account to a person. Its comments then act as them."""
    from junior_cli.people import subcommands

    subcommands.link(person, login, create=new)


@app.command()
def unlink(person: _Person) -> None:
    """Unlink a person's GitHub account."""
    from junior_cli.people import subcommands

    subcommands.link(person, None)


@app.command()
def promote(person: _Person, new: _New = False) -> None:
    """Make a person an admin."""
    from junior_cli.people import subcommands

    subcommands.change(person, admin=True, create=new)


@app.command()
def demote(person: _Person) -> None:
    """Take an admin's rights from a person, and from their tokens."""
    from junior_cli.people import subcommands

    subcommands.change(person, admin=False)
