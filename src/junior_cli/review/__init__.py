"""`junior review` and its flags. Each command imports what it needs when it runs."""

from typing import Annotated

import typer

app = typer.Typer(help="List review items, and answer them. Alone, it lists the open ones.", rich_markup_mode=None)

_Id = Annotated[str, typer.Argument(metavar="ID", help="From `junior review list`.")]
_Json = Annotated[bool, typer.Option("--json", help="Print the Turn's result as JSON; with --no-wait, the item.")]
_NoWait = Annotated[bool, typer.Option("--no-wait", help="Store it, and leave the Turn to a worker or a later chat.")]


@app.callback(invoke_without_command=True)
def alone(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_items()


@app.command("list")
def list_items(
    view: Annotated[str, typer.Option(metavar="NAME", help="open, closed, all, mine or redacted.")] = "open",
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Only those linked to it.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=200, metavar="N", help="The most to list.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in the API's shape.")] = False,
) -> None:
    """List review items, newest first."""
    from junior_cli.review import subcommands

    subcommands.listing(view, conversation, limit, as_json=as_json)


@app.command()
def take(item: _Id) -> None:
    """Note in its Conversations that an item is being dealt with. No Turn starts."""
    from junior_cli.review import subcommands

    subcommands.act("take", item, no_wait=True, as_json=False)


@app.command()
def answer(
    item: _Id,
    values: Annotated[list[str], typer.Argument(metavar="FIELD=VALUE", help="A sole field needs no FIELD=.")],
    no_wait: _NoWait = False,
    as_json: _Json = False,
) -> None:
    """Answer a question, and print the reply."""
    from junior_cli.review import subcommands

    raise typer.Exit(subcommands.act("answer", item, values, no_wait=no_wait, as_json=as_json))


@app.command()
def dismiss(item: _Id, no_wait: _NoWait = False, as_json: _Json = False) -> None:
    """Close an item with no answer, and print the reply."""
    from junior_cli.review import subcommands

    raise typer.Exit(subcommands.act("dismiss", item, no_wait=no_wait, as_json=as_json))


@app.command()
def approve(item: _Id, no_wait: _NoWait = False, as_json: _Json = False) -> None:
    """Let the call that an item shows run, and print the reply."""
    from junior_cli.review import subcommands

    raise typer.Exit(subcommands.act("approve", item, no_wait=no_wait, as_json=as_json))


@app.command()
def refuse(item: _Id, no_wait: _NoWait = False, as_json: _Json = False) -> None:
    """Refuse the call that an item shows, and print the reply."""
    from junior_cli.review import subcommands

    raise typer.Exit(subcommands.act("refuse", item, no_wait=no_wait, as_json=as_json))
