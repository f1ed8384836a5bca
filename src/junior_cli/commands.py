"""The commands and their flags. Each imports what it needs when it runs, which keeps `junior --help` quick."""

from pathlib import Path
from typing import Annotated

import typer

from junior_cli import budgets, connections, conversations, people, review

app = typer.Typer(
    help="A team's AI agent. Settings come from the environment and from .env.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
token = typer.Typer(help="Make, list and revoke API tokens.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(token, name="token")
slack = typer.Typer(help="Set Junior up in Slack.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(slack, name="slack")
github = typer.Typer(help="Set Junior up on GitHub.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(github, name="github")
app.add_typer(conversations.app, name="conversations")
app.add_typer(connections.app, name="connections")
app.add_typer(review.app, name="review")
app.add_typer(people.app, name="people")
app.add_typer(budgets.app, name="budgets")

_Email = Annotated[str, typer.Argument(metavar="EMAIL", help="The person's address.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(f"junior {metadata.version('junior')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def chat(
    prompt: Annotated[
        str | None,
        typer.Option("--prompt", "-p", metavar="TEXT", help="Run one Turn and print the reply; - reads stdin."),
    ] = None,
    attach: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Send this file with the first message. Repeat for more.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue that Conversation, or create it.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER:NAME", help="Use this in place of AI_MODEL.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="With -p, print the result as JSON.")] = False,
) -> None:
    """Talk in the terminal."""
    from junior import settings
    from junior_cli import chat

    chosen = settings.load().model_copy(update={"ai_model": model} if model else {})
    raise typer.Exit(
        chat.run(chosen, prompt=prompt, attach=attach or [], conversation_id=conversation, as_json=as_json)
    )


@app.command()
def prompt(
    conversation: Annotated[
        str, typer.Argument(metavar="ID", help="A Conversation, from `junior conversations list`.")
    ],
    turn: Annotated[str | None, typer.Option(metavar="ID", help="Only those of this Turn.")] = None,
) -> None:
    """Print the prompt parts that the model was sent."""
    from junior_cli.conversations import subcommands

    subcommands.prompt(conversation, turn)


@app.command()
def serve(
    host: Annotated[str, typer.Option("--host", metavar="HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 3000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the Turns to `junior worker`.")] = False,
) -> None:
    """Run the API, the dashboard, Slack and a worker."""
    from junior_cli import daemons

    daemons.serve(host, port, with_worker=not no_worker)


@app.command()
def worker(
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="The address to listen on, with --port.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Serve /health, /ready and /metrics here.")
    ] = None,
) -> None:
    """Run a worker alone."""
    from junior_cli import daemons

    daemons.work(host, port)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if need be.")] = Path()) -> None:
    """Write a working app to start from. Files that are already there are kept."""
    from junior_cli import init

    init.run(folder)


@app.command()
def check(
    person: Annotated[
        str | None, typer.Option(metavar="EMAIL", help="In place of that, explain what this person may do.")
    ] = None,
    channel: Annotated[
        str | None, typer.Option(metavar="ID", help="With --person, where. Left out, it is outside Slack.")
    ] = None,
) -> None:
    """Try the whole set-up, and say how to mend each fault."""
    if person is not None or channel is not None:
        from junior_cli import explain

        explain.run(person, channel)
        return
    from junior_cli import check

    raise typer.Exit(check.run())


@app.command()
def upgrade() -> None:
    """Apply the database's migrations."""
    from junior import settings
    from junior.store import migrations
    from junior.store.db import engines

    applied = migrations.upgrade(engines.create(settings.load().database_url))
    print(f"Migrations applied: {len(applied)}." if applied else "The database is up to date.")


@app.command()
def export(file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write; - is stdout.")]) -> None:
    """Write all stored data as JSON Lines."""
    from junior_cli import transfer

    raise typer.Exit(transfer.export(file))


@app.command("import")
def import_(file: Annotated[str, typer.Argument(metavar="FILE", help="The export to read; - is stdin.")]) -> None:
    """Add what an export holds and the database lacks."""
    from junior_cli import transfer

    raise typer.Exit(transfer.load(file))


@app.command()
def retention(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what has expired, and remove nothing.")] = False,
) -> None:
    """Remove the content that has expired. A worker does this daily."""
    from junior_cli import retention

    raise typer.Exit(retention.expire(dry_run=dry_run))


@app.command()
def purge(conversation: Annotated[str, typer.Argument(metavar="ID", help="The root, or any child.")]) -> None:
    """Erase the content of one Conversation tree, for good."""
    from junior_cli import retention

    retention.erase(conversation)


@app.command()
def scenarios(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Tables or folders. Default: Junior's own.")
    ] = None,
    entry: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this entry point. Repeatable.")] = None,
    database: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="sqlite (the default) or postgres. Repeatable.")
    ] = None,
    words: Annotated[str | None, typer.Option("-k", metavar="TEXT", help="Only names that hold this text.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a JUnit XML report too.")] = None,
    app_folder: Annotated[
        Path | None, typer.Option("--app", metavar="DIR", help="The app of tables without one. Default: app/.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=32, metavar="N", help="Cells to run at once.")] = None,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER:NAME", help="Use this real model.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Use that deployment, over HTTP.")] = None,
    token: Annotated[str | None, typer.Option("--token", metavar="TOKEN", help="An API token for --url.")] = None,
) -> None:
    """Run scenario tables, on scratch databases and fakes."""
    from junior_cli import scenarios

    flags = scenarios.Flags(paths or [], entry or [], database or [], words, junit, app_folder, jobs, model, url, token)
    raise typer.Exit(scenarios.run(flags))


@app.command()
def login(
    email: _Email, admin: Annotated[bool, typer.Option("--admin", help="Make them an admin when they use it.")] = False
) -> None:
    """Print a one-time link that logs a person in."""
    from junior_cli import logins

    logins.print_link(email, admin=admin)


@app.command()
def logout(email: _Email) -> None:
    """Log a person out of the dashboard, in every browser."""
    from junior_cli import logins

    logins.log_out(email)


@app.command()
def audit(
    action: Annotated[str | None, typer.Option(metavar="NAME", help="Such as outside.write.")] = None,
    person: Annotated[str | None, typer.Option(metavar="EMAIL", help="By or for this person, or id.")] = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="In this Conversation.")] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="With this tool.")] = None,
    plugin: Annotated[str | None, typer.Option(metavar="NAME", help="With this plugin.")] = None,
    verdict: Annotated[str | None, typer.Option(metavar="NAME", help="allow, approved, ask or deny.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From this date or time on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Before this date or time.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, metavar="N", help="Only the newest N. Default: 50, or all with --json."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines, in the API's shapes.")] = False,
) -> None:
    """Print the audit log, oldest first."""
    from junior_cli import audit

    flags = {"action": action, "person": person, "conversationId": conversation, "tool": tool, "plugin": plugin}
    audit.run(flags | {"verdict": verdict, "since": since, "until": until}, limit, as_json=as_json)


@token.command("create")
def create_token(
    email: _Email,
    admin: Annotated[bool, typer.Option("--admin", help="Give it an admin's rights.")] = False,
    scope: Annotated[
        list[str] | None, typer.Option(metavar="read|write", help="What it may do. By default it reads and writes.")
    ] = None,
) -> None:
    """Print a new token for a person. It is shown this once."""
    from junior_cli import tokens

    tokens.create(email, scope or [], admin=admin)


@token.command("list")
def list_tokens() -> None:
    """List the tokens, by id."""
    from junior_cli import tokens

    tokens.show()


@token.command("revoke")
def revoke_token(
    token: Annotated[str, typer.Argument(metavar="ID", help="Its id from `junior token list`, or the token itself.")],
) -> None:
    """Stop a token from working."""
    from junior_cli import tokens

    tokens.revoke(token)


@slack.command("manifest")
def slack_manifest(
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Junior's public address, for the webhook in place of Socket Mode."),
    ] = None,
) -> None:
    """Print the manifest to paste at https://api.slack.com/apps."""
    from junior import settings
    from junior.slack import manifest

    print(manifest.write(settings.load().junior_bot_name, url))


@github.command("manifest")
def github_manifest(
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Junior's public address. Left out, JUNIOR_BASE_URL.")
    ] = None,
    organization: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who owns the repositories. Left out, your own account.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Where the browser comes back to.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Only print the manifest, as for a pipe.")] = False,
) -> None:
    """Create the GitHub App in your browser, and write its settings to .env."""
    from junior_cli import github_app

    github_app.run(url, organization, port, as_json=as_json)
