"""Opens the database for a command that decides by the policy, and makes sure that this folder has the right one."""

import asyncio
import contextlib
from collections.abc import Iterator

from junior.agent import app
from junior.errors import SetupError
from junior.policy import rules
from junior.settings import Settings
from junior.store import audit
from junior.store.db import Database


@contextlib.contextmanager
def opened(settings: Settings, *, needs_same_rules: bool = False) -> Iterator[Database]:
    """Raises `SetupError` if Junior last started with a policy, and this folder has none.

    With `needs_same_rules`, for what cannot be undone, a policy that differs is refused too.
    """
    with Database.open(settings.database_url, app.policy()) as database:
        is_in_this_folder = settings.database_url == Settings.model_fields["database_url"].default
        if not is_in_this_folder and (in_force := asyncio.run(database.read(audit.policy_in_force))):
            if database.policy == rules.NONE:
                raise SetupError(
                    "Junior runs with a policy, and this folder has none. Run this beside app/policy.yaml or, if that "
                    "is gone for good, start `junior serve` or `junior worker` first."
                )
            if needs_same_rules and rules.digest(database.policy) != in_force:
                raise SetupError(
                    "Junior runs with another policy than this folder's. Run this beside its app/policy.yaml or, if "
                    "you have changed that, restart `junior serve` or `junior worker` first."
                )
        yield database
