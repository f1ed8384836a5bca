"""`junior check`: tries each thing that Junior needs, and prints a line for each finding."""

import difflib
import functools
import logging
import os
from collections.abc import Callable

from pydantic import ValidationError

from junior import settings
from junior.errors import SetupError
from junior.observability import logs
from junior.security import secrets
from junior.settings import Settings
from junior_cli.check import connections, core, github, logins, memory, plugins, policy, sandbox, slack
from junior_cli.check.findings import Finding

Check = Callable[[Settings], Finding | list[Finding]]

CHECKS: dict[str, Check] = {
    "App files": core.app_files,
    "Plugins": plugins.files,
    "Policy": policy.rules_in_force,
    "Database": core.database,
    "Sign-ins": connections.readiness,
    "Logins": logins.single_sign_on,
    "Model": core.model,
    "Fast model": functools.partial(core.other_model, "AI_FAST_MODEL"),
    "Advisor": functools.partial(core.other_model, "AI_ADVISOR_MODEL"),
    "Guardian": functools.partial(core.other_model, "AI_GUARDIAN_MODEL"),
    "Voice notes": core.transcription,
    "Memory": memory.recall,
    "Web search": core.web_search,
    "Sandbox": sandbox.shell,
    "Workspaces": sandbox.snapshots,
    "Slack bot": slack.bot,
    "Slack events": slack.events,
    "Slack groups": slack.user_groups,
    "Slack channels": slack.policy_channels,
    "GitHub": github.app,
}

_MIN_SIMILARITY = 0.9


def run() -> int:
    """Run every check. Returns the exit code: 1 if anything failed."""
    logs.configure(logging.CRITICAL)  # libraries would log the faults that the lines explain
    configured, finding = _settings()
    statuses = [_show("Settings", finding)]
    for name, check in CHECKS.items():
        found = _run_check(check, configured) if configured else Finding("off", "Not tried: mend the settings first.")
        statuses += [_show(name, each) for each in (found if isinstance(found, list) else [found])]
    return int("FAIL" in statuses)


def _settings() -> tuple[Settings | None, Finding]:
    try:
        configured = settings.load()
    except SetupError as error:
        return _without_bad_numbers(), Finding("FAIL", f"{error}. Mend it in the environment or in .env.")
    if warnings := _misspelt():
        return configured, Finding("warn", " ".join(warnings))
    return configured, Finding("ok", "The environment and .env hold no bad value.")


def _misspelt() -> list[str]:
    """Find variables that nearly match a setting's name. Any other name may be a setting of an app's tool."""
    ours = [name.upper() for name in Settings.model_fields]
    others = sorted(name for name in os.environ if name.upper() not in ours)
    alike = ((name, near) for name in others for near in difflib.get_close_matches(name, ours, 1, _MIN_SIMILARITY))
    return [f"{name} is no setting of Junior's: did you mean {near}?" for name, near in alike]


def _without_bad_numbers() -> Settings | None:
    """Load the settings with defaults for bad numbers and switches. None after any other fault, which would mislead."""
    try:
        Settings()
    except ValidationError as error:
        names = {str(fault["loc"][0]) for fault in error.errors() if fault["loc"]}
        defaults = {name: field.default for name, field in Settings.model_fields.items() if name in names}
        if defaults and all(isinstance(default, int | float) for default in defaults.values()):
            return Settings(**defaults)
    return None


def _run_check(check: Check, configured: Settings) -> Finding | list[Finding]:
    try:
        return check(configured)
    except SetupError as error:
        return Finding("FAIL", str(error))
    except Exception as error:  # whatever it was, the other checks still run
        return Finding("FAIL", f"{type(error).__name__}: {error}")


def _show(name: str, finding: Finding) -> str:
    line = " ".join(secrets.redact(finding.text).split())
    printable = "".join(character for character in line if character.isprintable())
    print(f"{finding.status:<4}  {name:<{max(map(len, CHECKS))}}  {printable}", flush=True)
    return finding.status
