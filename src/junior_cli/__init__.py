"""The `junior` command."""

import sys

from junior_cli.commands import app


def main() -> None:
    try:
        app(prog_name="junior")
    except Exception as error:
        from junior.errors import SetupError
        from junior.store.database import Unavailable
        from junior.store.rows import BadRecord

        if isinstance(error, Unavailable):
            sys.exit(f"junior: The database is unavailable: {error}")
        if isinstance(error, SetupError | BadRecord):
            sys.exit(f"junior: {error}")
        raise
