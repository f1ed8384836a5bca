"""Junior's settings, from the environment and `.env`."""

import io
import os
import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal

import sqlalchemy as sa
from dotenv.parser import Binding, parse_stream
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from junior.errors import SetupError
from junior.text import plain_files, timezones

_NAME = re.compile(r"[\w.-]+", re.ASCII)
_CURLY_QUOTE = re.compile(r"[^\S\n]*[\u2018-\u201f]")
_YEAR_SECONDS = 365 * 24 * 3600
Seconds = Annotated[float, Field(gt=0, le=_YEAR_SECONDS)]
Secret = Annotated[Annotated[str, StringConstraints(strip_whitespace=True)] | None, Field(repr=False)]


def _url(text: str) -> str:
    return str(HttpUrl(text)).rstrip("/")


Url = Annotated[str, AfterValidator(_url)]
Verdict = Literal["allow", "ask", "deny"]


def _parse_verdicts(value: object) -> object:
    if not isinstance(value, str):
        return value
    verdicts: dict[str, str] = {}
    for entry in filter(str.strip, value.lower().split(",")):
        if not (pair := re.fullmatch(r"\s*([\w-]+)\s*=\s*(allow|ask|deny)\s*", entry)):
            raise ValueError(f"expected TOOL=allow, TOOL=ask or TOOL=deny, with commas between, not {entry!r}")
        if verdicts.setdefault(pair[1], pair[2]) != pair[2]:
            raise ValueError(f"{pair[1]} has two verdicts")
    return verdicts


def _parse_networks(value: object) -> object:
    return [ip_network(each) for each in value.replace(",", " ").split()] if isinstance(value, str) else value


def _parse_urls(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [each if "://" in each else f"https://{each}" for each in value.replace(",", " ").split()]


def _parse_domains(value: object) -> object:
    if not isinstance(value, str):
        return value
    domains = [each.removeprefix("@") for each in value.lower().replace(",", " ").split()]
    if invalid := [each for each in domains if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", each)]:
        raise ValueError(f"expected domains such as example.com, with commas between, not {invalid[0]!r}")
    return domains


def _expand_home(url: str) -> str:
    """Expand `~` in a SQLite URL. No shell does, and SQLite would take it for a folder's name."""
    return url.replace("~", str(Path.home()), 1) if url.startswith("sqlite:///~/") else url


class Settings(BaseSettings):
    """Each field is the environment variable of the same name. docs/reference/settings.md says what they mean."""

    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True, allow_inf_nan=False)

    database_url: Annotated[str, AfterValidator(_expand_home), Field(repr=False)] = "sqlite:///.junior/junior.db"

    ai_model: str | None = None
    ai_fast_model: str | None = None
    ai_advisor_model: str | None = None
    ai_guardian_model: str | None = None
    ai_transcription_model: str | None = None
    ai_embedding_model: str | None = None
    ai_embedding_seconds: Seconds = 3
    ai_guardian_seconds: Seconds = 30
    ai_context_tokens: PositiveInt | None = None
    ai_require_finish_reason: bool = True
    ai_stall_seconds: Seconds = 180

    slack_bot_token: Secret = None
    slack_signing_secret: Secret = None
    slack_app_token: Secret = None
    slack_api_url: Annotated[Url, AfterValidator(lambda url: f"{url}/")] = "https://slack.com/api/"
    junior_slack_follow_ups: bool = False
    junior_slack_tier_share: PositiveFloat = 1
    junior_slack_timeout_seconds: Seconds = 30
    junior_progress_seconds: Annotated[float, Field(ge=0, le=_YEAR_SECONDS)] = 10

    github_api_url: Annotated[str, StringConstraints(strip_whitespace=True)] = "https://api.github.com"
    github_app_id: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    github_app_private_key: Secret = None
    github_client_id: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    github_client_secret: Secret = None
    github_webhook_secret: Secret = None
    sentry_webhook_secret: Secret = None
    cron_secret: Secret = None
    junior_secret: Secret = None

    junior_oidc_issuer: Url | None = None
    junior_oidc_client_id: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    junior_oidc_client_secret: Secret = None
    junior_oidc_domains: Annotated[list[str], NoDecode, BeforeValidator(_parse_domains)] = []
    junior_oidc_trust_emails: bool | None = None

    junior_timezone: Annotated[str, AfterValidator(lambda name: timezones.parse(name).key)] = "UTC"
    junior_base_url: Url | None = None
    junior_bot_name: str = "Junior"
    junior_lease_seconds: Seconds = 30
    junior_stop_seconds: Seconds = 15
    junior_retry_seconds: Seconds = 1
    junior_model_attempts: PositiveInt = 5
    junior_model_outage_seconds: Annotated[float, Field(ge=0, le=_YEAR_SECONDS)] = 3600
    junior_turn_attempts: PositiveInt = 5
    junior_turn_seconds: Seconds = 60 * 60
    junior_turn_tool_calls: PositiveInt = 300
    junior_turn_tokens: PositiveInt = 5_000_000
    junior_turn_dollars: PositiveFloat = 10
    junior_tool_verdicts: Annotated[dict[str, Verdict], NoDecode, BeforeValidator(_parse_verdicts)] = {}
    junior_approval_seconds: Seconds = 24 * 3600
    searxng_url: Annotated[Url | None, Field(repr=False)] = None
    brave_api_key: Secret = None
    brave_api_url: Url = "https://api.search.brave.com"
    junior_web_timeout_seconds: Seconds = 30
    junior_web_allowed_networks: Annotated[
        list[IPv4Network | IPv6Network], NoDecode, BeforeValidator(_parse_networks)
    ] = []
    junior_sign_in_seconds: Seconds = 10 * 60
    junior_client_metadata: bool = True
    junior_http_seconds: Seconds = 30
    junior_mcp_seconds: Seconds = 60
    junior_mcp_sessions: PositiveInt = 32
    junior_mcp_idle_seconds: Seconds = 30 * 60
    junior_sandbox: Annotated[Literal["auto", "bubblewrap", "bashkit"], BeforeValidator(str.lower)] = "auto"
    junior_sandbox_seconds: Seconds = 30 * 60
    junior_sandbox_memory_mib: Annotated[int, Field(ge=64, le=2**20)] = 4096
    junior_sandbox_registries: Annotated[list[Url], NoDecode, BeforeValidator(_parse_urls), Field(repr=False)] = []
    junior_workspace_mib: Annotated[int, Field(ge=1, le=2**30)] = 10 * 1024
    junior_workspace_idle_seconds: Seconds = 24 * 3600
    junior_workspace_folder: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] | None = None
    junior_snapshot_url: Secret = None
    junior_rate_limit: Annotated[int, Field(ge=0, le=10**9)] = 1200
    junior_mailbox_limit: Annotated[int, Field(gt=0, le=10**9)] = 1000
    junior_concurrency: PositiveInt = 1000

    @property
    def workspace_folder(self) -> Path:
        return self.junior_workspace_folder or self.data_folder("workspaces")

    def data_folder(self, name: str) -> Path:
        """The default place for files of Junior's own: beside a SQLite database, or else in `.junior`."""
        url = sa.make_url(self.database_url)
        file = Path((url.get_backend_name() == "sqlite" and url.database) or ".junior/junior.db").absolute()
        return file.with_name(f"{file.stem}-{name}")


def load() -> Settings:
    """Read the settings. `.env` joins the environment, where providers' libraries and an app's tools look too."""
    for name, value in _read_dotenv(Path(".env")).items():
        os.environ.setdefault(name, value)
    try:
        return Settings()
    except ValidationError as error:
        causes = [f"{str(detail['loc'][0]).upper()}: {detail['msg']}" for detail in error.errors()]
        raise SetupError("; ".join(causes).replace("Value error, ", "")) from None


def _read_dotenv(path: Path) -> dict[str, str]:
    try:
        lines = list(parse_stream(io.StringIO(plain_files.read(path)))) if path.is_file() else []
        for line in lines:
            _check_line(line)
    except plain_files.FileError as error:
        raise SetupError(error.describe(path)) from None
    return {line.key.upper(): line.value for line in lines if line.key and line.value}


def _check_line(line: Binding) -> None:
    """Refuse what would set another name or value than the one that was meant. The error quotes neither."""
    text = line.original.string
    number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
    if line.error or (line.key and line.value is None):
        raise plain_files.FileError("expected NAME=value", number)
    if line.key and not _NAME.fullmatch(line.key):
        raise plain_files.FileError("a name is ASCII letters, digits and `_`: type this one again", number)
    if line.key and _CURLY_QUOTE.match(text.partition("=")[2]):
        raise plain_files.FileError("the value is in curly quotes: use straight ones", number)
