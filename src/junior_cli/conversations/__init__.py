"""`junior conversations` and its flags. Each command imports what it needs when it runs."""

from typing import Annotated

import typer

app = typer.Typer(help="List and read Conversations, and add up usage.", no_args_is_help=True, rich_markup_mode=None)

_Id = Annotated[str, typer.Argument(metavar="ID", help="From `junior conversations list`.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON, in the API's shapes.")]
_Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this date or time on.")]
_Until = Annotated[str | None, typer.Option(metavar="TIME", help="Before this date or time.")]


@app.command("list")
def list_conversations(
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="All in the title, or in one Message.")] = None,
    source: Annotated[str | None, typer.Option(metavar="KIND", help="With a Turn from this kind of Source.")] = None,
    person: Annotated[str | None, typer.Option(metavar="EMAIL", help="With a Turn of this person, or id.")] = None,
    status: Annotated[str | None, typer.Option("--status", metavar="STATUS", help="With a Turn that has it.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="ID", help="In this Slack channel.")] = None,
    since: _Since = None,
    until: _Until = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")] = 50,
    as_json: _Json = False,
) -> None:
    """List Conversations by last activity, newest first."""
    from junior_cli.conversations import subcommands

    flags = {"q": search, "source": source, "person": person, "status": status, "channel": channel}
    raise typer.Exit(subcommands.listing(flags | {"since": since, "until": until}, limit, as_json=as_json))


@app.command()
def show(
    conversation_id: _Id,
    turn: Annotated[str | None, typer.Option(metavar="ID", help="Show this Turn's timeline instead.")] = None,
    as_json: _Json = False,
) -> None:
    """Show a Conversation's Turns and transcript."""
    from junior_cli.conversations import subcommands

    if turn is not None:
        raise typer.Exit(subcommands.timeline(conversation_id, turn, as_json=as_json))
    subcommands.conversation(conversation_id, as_json=as_json)


@app.command()
def save(
    conversation_id: _Id,
    file_id: Annotated[str, typer.Argument(metavar="FILE_ID", help="From `junior conversations show`.")],
    to: Annotated[str | None, typer.Option(metavar="PATH", help="Where to. Default: its own name, here.")] = None,
) -> None:
    """Save a Message's file. Nothing is written over."""
    from junior_cli.conversations import subcommands

    subcommands.save(conversation_id, file_id, to)


@app.command()
def usage(
    by: Annotated[str, typer.Option(metavar="NAMES", help="Any of day,person,model,source.")] = "day",
    since: _Since = None,
    until: _Until = None,
    as_json: _Json = False,
) -> None:
    """Add up Turns, tokens and cost, by default for the last 30 days."""
    from junior_cli.conversations import subcommands

    raise typer.Exit(subcommands.spending(by, {"since": since, "until": until}, as_json=as_json))
