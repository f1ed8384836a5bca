"""The `junior` command. `commands` declares every command and its flags, and names the module that carries it out."""

import gc
import sys

from junior_cli.commands import app


def main() -> None:
    gc.set_threshold(20_000)  # at Python's default, the collector takes a large share of the time that imports do
    try:
        app(prog_name="junior")
    except Exception as error:
        from junior.errors import SetupError
        from junior.store.db import BadRecord, NewerRecord, Unavailable

        if isinstance(error, Unavailable):
            sys.exit(f"junior: The database is unavailable: {error}")
        if isinstance(error, SetupError | BadRecord | NewerRecord):
            sys.exit(f"junior: {error}")
        raise
