"""Runs cells one after another, keeping Junior's processes for as long as the next cell can use them."""

import dataclasses
import functools
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from junior.errors import SetupError
from junior.testing.client import Client
from junior.testing.deployment import Deployment
from junior.testing.github import FakeGitHub
from junior.testing.model import FakeModel
from junior.testing.oauth import FakeOauth
from junior.testing.postgres import Postgres
from junior.testing.scenarios import cells, compare, entries, outcome, script, wakes
from junior.testing.scenarios.cells import Cell
from junior.testing.scenarios.environment import Environment
from junior.testing.scenarios.execution import Execution
from junior.testing.scenarios.outside import Outside
from junior.testing.slack import FakeSlack


class Runner:
    """Runs cells on Junior's real processes, against the fakes.

    `app` is the app folder of tables without an `app` key. Its default is `app/` beside the table, or else here.
    `model` holds the settings of a real model, in place of the fake's.
    `postgres` is called only when a cell needs it. Without it, the runner starts a server itself.
    `connect` makes each person's client of the API, from a URL and a token.
    """

    def __init__(
        self,
        postgres: Callable[[], Postgres] | None = None,
        *,
        app: Path | str | None = None,
        model: Mapping[str, str] | None = None,
        connect: Callable[[str, str], Client] = Client,
    ) -> None:
        if app is not None and not Path(app).is_dir():
            raise SetupError(f"There is no app folder at {app}")
        self._app, self._real_model, self._connect = app, model, connect
        self._servers = ExitStack()
        self._postgres = postgres or functools.cache(lambda: self._servers.enter_context(Postgres()))
        self._model, self._slack, self._outside, self._oauth = FakeModel(), FakeSlack(), Outside(), FakeOauth()
        self._github = FakeGitHub()
        self._fakes = (self._model, self._slack, self._github, self._outside, self._oauth)
        self._stack = ExitStack()
        self._current: tuple[object, Environment] | None = None

    def __enter__(self) -> Self:
        for fake in self._fakes:
            self._servers.enter_context(fake)
        return self

    def __exit__(self, *_: object) -> None:
        self._tear_down()
        self._servers.close()

    def run(self, cell: Cell) -> None:
        """Run a cell. Raises `AssertionError`, which shows expected against actual, and Junior's logs."""
        self._model.reset()
        self._slack.reset()
        self._github.reset()
        self._oauth.reset()
        cell = dataclasses.replace(cell, scenario=script.with_outside(cell.scenario, self._outside.url))
        self._outside.script(cell.scenario.outside or [])
        env = self._environment_for(cell)
        env.listen()
        env.forget_people()
        try:
            failures = self._execute(cell, env)
        except AssertionError as error:
            failures = [str(error), *self._violations()]
        except BaseException:
            self._tear_down()
            raise
        if failures:
            report = "\n\n".join([f"{cell.path}: {cell.scenario.name}", *failures, env.deployment.logs])
            self._tear_down()  # whatever it left running must not fail the next cell
            raise AssertionError(report)

    def _execute(self, cell: Cell, env: Environment) -> list[str]:
        execution = Execution(env, self._model, self._oauth, cell)
        for action in cell.scenario.when:
            execution.act(action)
        failures = [compare.difference(cell, outcome.describe(execution)), *self._violations()]
        if execution.holds.count():
            failures.append("The scenario ends while Junior is held.")
        if unused := self._model.unused:
            scripted = len(cell.scenario.model or []) + len(cell.scenario.child_model or [])
            failures.append(f"The model was never asked for its last {len(unused)} of {scripted} replies.")
        failures += [f"The outside request {each.request} was never made." for each in self._outside.unused]
        return [failure for failure in failures if failure]

    def _violations(self) -> list[str]:
        return [violation for fake in self._fakes for violation in fake.violations]

    def _environment_for(self, cell: Cell) -> Environment:
        if self._current and self._current[0] == cells.setup(cell):
            return self._current[1]
        self._tear_down()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="junior-scenarios-")))
        url = None
        if cell.database == "postgres":
            url = self._postgres().database()
            self._stack.callback(self._postgres().drop, url)
        fakes = self._slack.socket_settings if cell.entry == entries.SLACK_SOCKET else self._slack.settings
        fakes |= self._github.settings if cell.github_place else {}  # elsewhere, they would reach a table's own plugin
        own = {
            name: value.replace(script.OUTSIDE_URL, self._outside.url).replace(script.OAUTH_URL, self._oauth.url)
            for name, value in (cell.table.settings or {}).items()
        }
        deployment = self._stack.enter_context(
            Deployment(folder, {**(self._real_model or self._model.settings), **fakes, **wakes.SECRETS, **own}, url)
        )
        deployment.connect = self._connect
        app = self._app or next(filter(Path.is_dir, [cell.path.parent / "app", Path("app")]), None)
        if cell.table.app is None and app:
            shutil.copytree(app, folder / "app", ignore_dangling_symlinks=True)
        for path, text in (cell.table.app or {}).items():
            deployment.write(f"app/{path}", text)
        self._current = cells.setup(cell), Environment(deployment, cell.entry, self._slack, self._github)
        return self._current[1]

    def _tear_down(self) -> None:
        self._current = None
        self._stack.close()
